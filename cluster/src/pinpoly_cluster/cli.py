"""Parses the command line, starts or joins the cluster, and writes the report."""

import argparse
import json
import logging
import multiprocessing.resource_tracker
import os
import signal
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask.config
from distributed import Client, LocalCluster

from pinpoly_cluster.command import VERBS, Command
from pinpoly_cluster.console import Console
from pinpoly_cluster.errors import FAILED, JobError, UsageError
from pinpoly_cluster.host import visible_gpus
from pinpoly_cluster.job import Job, check
from pinpoly_cluster.pool import Pool
from pinpoly_cluster.worker import JobConfig, Report, wants_pinning


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from {least}")
        return int(text)

    return parse


def parse_options(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "pinpoly-cluster",
        usage="%(prog)s [OPTIONS] COMMAND ARGS...",
        description="Runs `pinpoly COMMAND ARGS...` on Dask distributed, with the same result.",
        epilog="Example: pinpoly-cluster --scheduler tcp://head:8786 classify tiles/ "
        "-p buildings.gpkg --class 6 -o out/",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--scheduler", metavar="ADDRESS", help="join this scheduler (default: a local cluster)")
    add(
        "--workers",
        metavar="N",
        type=at_least(1),
        help="local workers (default: one a GPU, or one), or how many of a scheduler's to wait for",
    )
    add("--tasks", metavar="N", type=at_least(1), help="shares of the files (default: 4 a worker)")
    add(
        "--retries",
        metavar="N",
        type=at_least(0),
        default=3,
        help="how often to rerun a task whose worker or pinpoly died (default: 3)",
    )
    add("--pinpoly", metavar="PATH", default="pinpoly", help="the program, on the workers")
    add("--directory", metavar="PATH", help="the workers' working folder (default: this one)")
    add("verb", metavar="COMMAND", choices=VERBS, help=", ".join(VERBS))
    add("words", metavar="ARGS", nargs=argparse.REMAINDER, help="see `pinpoly COMMAND --help`")
    return parser.parse_args(words)


@contextmanager
def interrupts_blocked() -> Iterator[None]:
    """Blocks SIGINT. Processes started meanwhile never see Ctrl-C, so this one can stop them."""
    multiprocessing.resource_tracker.ensure_running()  # Starting it would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Dask opens a port for its health checks even so, by default on all interfaces.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def connect(options: argparse.Namespace, command: Command, console: Console) -> Iterator[Client]:
    with ExitStack() as stack:
        # Totals are sent with the task that adds them up, so that no worker's death loses them.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        stack.enter_context(dask.config.set(quiet))
        target = options.scheduler
        if target is None:
            gpus = visible_gpus() if wants_pinning(command) else []
            with interrupts_blocked():
                target = stack.enter_context(local_cluster(options.workers or max(1, len(gpus))))
        try:
            client = stack.enter_context(Client(target))
        except (OSError, ValueError) as error:
            raise JobError(f"cannot join the scheduler: {error}") from None
        wanted = options.workers or 1
        if len(client.nthreads()) < wanted:
            console.say("info", f"waiting until the scheduler has {wanted} of its workers")
            client.wait_for_workers(wanted)
        yield client


def check_report_path(command: Command) -> None:
    """Checks --report before the job starts, so that a long run cannot lose its report."""
    path, output = command.value("report"), command.value("output")
    if not path:
        return
    if "://" in path or path.startswith("/vsi"):
        raise UsageError("--report is written on this machine\n  Name a local file, or -.")
    if output and os.path.realpath(path) == os.path.realpath(output):
        raise UsageError(f"{path}: two outputs have this name")
    if path == "-":
        return
    if os.path.isfile(path) and not command.has("overwrite") and not command.has("resume"):
        raise JobError(f"{path}: it already exists\n  Use --overwrite to replace it.")
    named = [command.value("polygons"), command.value("config"), *command.inputs()]
    if os.path.realpath(path) in [os.path.realpath(n.removeprefix("@")) for n in named if n]:
        raise JobError(f"{path}: this output is also an input")
    if os.path.isdir(path) or not os.access(path if is_device(path) else folder_of(path), os.W_OK):
        raise JobError(f"{path}: cannot create it")


def is_device(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def folder_of(path: str) -> str:
    return os.path.dirname(os.path.realpath(path))


def write_report(report: Report, path: str) -> None:
    data = (json.dumps(report, indent=2, ensure_ascii=False) + "\n").encode()
    if path == "-":
        sys.stdout.buffer.write(data)
    elif is_device(path):
        Path(path).write_bytes(data)
    else:
        unfinished = Path(folder_of(path), f".pinpoly-{uuid.uuid4().hex[:16]}.part")
        try:
            unfinished.write_bytes(data)
            unfinished.replace(os.path.realpath(path))
        finally:
            unfinished.unlink(missing_ok=True)


def run(options: argparse.Namespace, command: Command, console: Console) -> int:
    check(command)
    check_report_path(command)
    started = time.monotonic()
    config = JobConfig(
        job=f"pinpoly-{uuid.uuid4().hex}",
        program=os.path.abspath(options.pinpoly) if "/" in options.pinpoly else options.pinpoly,
        folder=os.path.abspath(options.directory or "."),
        retries=options.retries,
    )
    with connect(options, command, console) as client:
        result = Job(command, Pool(client, config), console).run(options.tasks)
        client.set_metadata([config.job], {})
    if result.report is not None and (path := command.value("report")):
        write_report(result.report | {"seconds": time.monotonic() - started}, path)
    sys.stdout.buffer.write(result.output)
    sys.stdout.buffer.flush()
    return result.status


def main() -> int:
    options = parse_options(sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    console = Console()
    try:
        command = Command.parse(options.verb, options.words)
        as_json = (command.value("log-format") or "").lower() == "json"
        console = Console(command.has("quiet"), as_json)
        return run(options, command, console)
    except JobError as error:
        console.say("error", str(error))
        return error.status
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    except CancelledError:
        console.say("error", "the scheduler was lost\n  Run the job again with --resume.")
    except OSError as error:
        console.say("error", str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return FAILED
