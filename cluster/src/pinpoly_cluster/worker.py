"""What runs on a worker: one pinpoly process for each task."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from distributed import Reschedule, Status, get_client, get_worker

from pinpoly_cluster.command import Command
from pinpoly_cluster.errors import FAILED, JobError
from pinpoly_cluster.host import Place, claim_gpu, share_of_cores, visible_gpus

# A worker runs one pinpoly at a time, since pinpoly uses all its cores and holds its own index. A
# Dask resource could enforce that, but giving one to a new worker wakes no waiting task.
BUSY = threading.Lock()

Report = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Task:
    name: str
    command: Command
    retry_command: Command
    """What to run after a lost attempt, which may have left finished outputs."""
    gives_totals: bool = False
    """The task outputs partial totals, which travel through Dask and need no shared folder."""
    totals: tuple[bytes, ...] = ()
    """Partial totals to add up. If there are any, they replace the command's inputs."""


@dataclass(frozen=True, repr=False)
class JobConfig:
    """What all tasks of a job share."""

    job: str
    program: str
    folder: str
    retries: int


@dataclass(repr=False)
class Outcome:
    status: int | None
    """None if every attempt was lost."""
    report: Report | None = None
    output: bytes = b""
    log: str = ""
    totals: bytes | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    """The worker, GPU and number of attempts, for the report."""


def perform(task: Task, config: JobConfig, places: Mapping[str, Place]) -> Outcome:
    if not BUSY.acquire(timeout=0.5):
        raise Reschedule
    try:
        return try_repeatedly(task, config, places)
    finally:
        BUSY.release()


def try_repeatedly(task: Task, config: JobConfig, places: Mapping[str, Place]) -> Outcome:
    # Dask silently reruns a dead worker's task, so the scheduler's metadata counts the attempts.
    client, key = get_client(), [config.job, task.name]
    for attempt in range(client.get_metadata(key, 0) + 1, config.retries + 2):
        client.set_metadata(key, attempt)
        try:
            outcome = try_once(
                task, task.command if attempt == 1 else task.retry_command, config, places
            )
        except (JobError, OSError) as error:
            outcome = Outcome(FAILED, log=f"on {get_worker().address}: {error}")
        if outcome.status is not None:
            outcome.facts["attempts"] = attempt
            return outcome
        if is_cancelled():
            raise Reschedule
    return Outcome(None, facts={"attempts": config.retries + 1})


def try_once(
    task: Task, command: Command, config: JobConfig, places: Mapping[str, Place]
) -> Outcome:
    worker = get_worker()
    program = find_program(config.program)
    if not os.path.isdir(config.folder):
        raise JobError(
            f"there is no folder {config.folder}\n"
            "  Run from a folder that the workers share, or name theirs with --directory."
        )
    if command.value("threads") is None:
        threads = share_of_cores(worker.address, {**places, worker.address: Place.here()})
        command = command.with_flags(threads=str(min(threads, 1024)))
    with (
        claim_gpu(visible_gpus() if wants_pinning(command) else []) as gpu,
        tempfile.TemporaryDirectory(dir=worker.local_directory) as temporary,
    ):
        scratch = Path(temporary).absolute()
        report, totals = scratch / "report.json", scratch / "share.totals"
        command = command.with_flags(report=str(report), log_format="json")
        if task.gives_totals:
            command = command.with_flags(output=str(totals))
        if task.totals:
            for number, part in enumerate(task.totals):
                (scratch / f"{number}.totals").write_bytes(part)
            command = command.with_inputs([f"{scratch}/*.totals"])
        outcome = run([program, *command.words()], config.folder, gpu)
        outcome.report = json.loads(report.read_bytes()) if report.exists() else None
        outcome.totals = totals.read_bytes() if totals.exists() else None
        outcome.facts = {"worker": worker.address, "gpu": gpu}
        return outcome


def wants_pinning(command: Command) -> bool:
    return command.value("devices") is None and (command.value("backend") or "").lower() != "cpu"


def find_program(name: str) -> str:
    """Searches the PATH, then beside Python, as batch jobs often activate no environment."""
    found = shutil.which(name) or shutil.which(name, path=os.path.dirname(sys.executable))
    if found is None:
        raise JobError(f"cannot find {name}\n  Install it there, or give its path with --pinpoly.")
    return os.path.abspath(found)


def is_cancelled() -> bool:
    """Whether the task was cancelled or its worker is closing. Dask cannot interrupt a task."""
    worker = get_worker()
    if worker.status in (Status.closing, Status.closed, Status.failed):
        return True
    state = worker.state.tasks.get(worker.get_current_task())
    return state is None or state.state == "cancelled"


def run(words: list[str], folder: str, gpu: str | None) -> Outcome:
    environment = dict(os.environ)
    # Dask sets this for Python. It makes malloc return each freed large block to the system.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    if gpu is not None:
        environment["CUDA_VISIBLE_DEVICES"] = gpu
    tether = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tether.py"))]
    with subprocess.Popen(
        [*tether, str(os.getpid()), *words],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as child:
        while True:
            try:
                output, log = child.communicate(timeout=0.25)
                break
            except subprocess.TimeoutExpired:
                if is_cancelled():
                    child.send_signal(signal.SIGTERM)
    status = child.returncode if child.returncode >= 0 else None
    return Outcome(status, output=output, log=log.decode(errors="replace"))
