"""pinpoly-cluster gives one machine's results, on real Dask processes that may die."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from clouds import random_cloud, two_polygons
from distributed import Client
from lands import land, save_cloud
from pinpoly_cluster import command, host

from support import PROGRAM, ROOT, snapshot

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "cluster/src")}
STATS = ("--value", "z", "--value", "intensity", "--percentile", "50,95", "--by", "return_number")
# Claims are shared by the whole machine, so these must be no other test's, and no real card's.
GPUS = [f"GPU-{os.getpid()}-{i}" for i in range(3)]


def until(condition):
    deadline = time.monotonic() + 100
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Dask:
    """A scheduler and three workers that share a host and three GPUs, but not the tests' folder."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        words = ("--host", "127.0.0.1", "--port", "0", "--scheduler-file", "scheduler.json")
        self.start("scheduler", *words)
        self.client = Client(scheduler_file=str(folder / "scheduler.json"), timeout=100)
        self.address = self.client.scheduler.address

    def start(self, role, *words):
        words = [sys.executable, "-m", f"distributed.cli.dask_{role}", *words]
        words += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": ",".join(GPUS)}
        with (self.folder / "log").open("a") as log:
            self.processes.append(psutil.Popen(words, cwd=self.folder, env=environment, stderr=log))

    def workers(self):
        return [process for process in self.processes[1:] if not has_ended(process)]

    def fill(self):
        until(lambda: len(self.client.nthreads()) <= len(self.workers()))
        for _ in range(3 - len(self.workers())):
            words = ("--no-nanny", "--nthreads", "4", "--local-directory", ".")
            self.start("worker", self.address, "--host", "127.0.0.1", *words)
        self.client.wait_for_workers(3, timeout=100)

    def running(self, word):
        """A worker and its child whose command line has the word, once that is past Python."""
        for worker in self.workers():
            for child in worker.children():
                with suppress(psutil.Error):
                    if word in " ".join(child.cmdline()) and "python" not in child.name():
                        return worker, child
        return None

    def close(self):
        self.client.close()
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    yield dask
    dask.close()


@pytest.fixture
def dask(started):
    started.fill()
    return started


def start(dask, *words, program=PROGRAM, environment=ENVIRONMENT, **options):
    joining = ["--scheduler", dask.address] if dask else []
    words = [sys.executable, "-m", "pinpoly_cluster", "--pinpoly", program, *joining, *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(words, env=environment, **pipes, **options)


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=200)
    finally:
        process.kill()
    assert process.returncode == status, errors.decode()
    return output, errors.decode()


def survey(count=8, points=2000):
    """Writes tiles and polygons, and returns the words that name them. Tile 1 matches nothing."""
    for i in range(count):
        cloud = random_cloud(1, points, seed=i)
        cloud.X = np.asarray(cloud.X) + (50_000 if i == 1 else 0)
        Path("in", "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        cloud.write(f"in/{'ab'[i % 2]}/{i}.laz")
    return "in", "-p", two_polygons(), "--points-crs", "EPSG:32631"


def stand_in(before="", after=""):
    """pinpoly, between lines of shell that see its shard as $shard."""
    lines = ["#!/bin/sh", "shard=$(echo \"$*\" | sed -n 's/.*--shard=\\([0-9]*\\).*/\\1/p')"]
    lines += [before, f"'{PROGRAM}' \"$@\"", "status=$?", after, "exit $status"]
    Path("stand-in").write_text("\n".join(lines))
    Path("stand-in").chmod(0o755)
    return "./stand-in"


def tree(folder):
    """Every file but the log for --resume, so that a leftover shows."""
    paths = [path for path in Path(folder).rglob("*") if ".pinpoly" not in path.parts]
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def read(path):
    return json.loads(Path(path).read_text())


def results(path):
    """All of a report that does not depend on where it ran."""
    report = read(path)
    names = ["version", "command", "output", "outputs", "points", "matched", "rows", "polygons"]
    files = [file | {"seconds": 0} for file in report["files"]]
    return {name: report[name] for name in [*names, "converged", "warnings"]} | {"files": files}


def alone(pinpoly, verb, *words, status=0):
    """Runs on one machine, and moves out/ to alone/. Returns the words for the same job."""
    Path("out").mkdir()
    words = (verb, *words, "-o", "out/stats.csv" if verb == "stats" else "out/")
    pinpoly.run(*words, "--report", "alone.json", status=status)
    Path("out").rename("alone")
    Path("out").mkdir()
    return *words, "--report", "cluster.json"


def assert_as_alone():
    assert tree("out") == tree("alone") != {}
    assert results("cluster.json") == results("alone.json")
    assert read("cluster.json").keys() == read("alone.json").keys() | {"tasks"}


@pytest.mark.parametrize(
    "job", [("classify", "--class", "6"), ("stats", *STATS)], ids=lambda j: j[0]
)
def test_a_worker_killed_midway_changes_nothing(pinpoly, dask, job):
    words = alone(pinpoly, *job, *survey(12, 100_000))
    process = start(dask, "--tasks", "5", *words)
    worker, child = until(lambda: dask.running("--shard="))
    child.suspend()  # So that it cannot finish first.
    worker.kill()
    until(lambda: has_ended(worker))
    with suppress(psutil.NoSuchProcess):
        child.resume()
    _, errors = finish(process)
    assert_as_alone()
    assert has_ended(child)
    assert "was lost, and has been run again" in errors
    tasks = [task for task in read("cluster.json")["tasks"] if task["name"] != "sum"]
    assert sorted(task["attempts"] for task in tasks) == [1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    "job",
    [
        ("classify", "--set", "class = 6 where inside(a)", "--min-matched", "0.01"),
        ("stats", "--by", "tall = z > 9", "--measure", "n = count(distinct intensity)", "--area"),
    ],
    ids=lambda job: job[0],
)
def test_rules_and_measures_add_up_over_tasks(pinpoly, dask, job):
    extra = ("--with", "a=layer.geojson", "--filter", "inside(a) or z > 3")
    finish(start(dask, "--tasks", "8", *alone(pinpoly, *job, *extra, *survey())))
    assert_as_alone()
    for key in "rules", "layers":
        assert read("cluster.json").get(key) == read("alone.json").get(key)


def test_tiles_that_are_passed_over_and_not_written(pinpoly, dask):
    words = alone(pinpoly, "clip", "--trust-bounds", "--skip-empty", *survey())
    finish(start(dask, "--tasks", "3", *words))
    assert_as_alone()
    assert (read("cluster.json")["files_passed_over"], read("cluster.json")["outputs"]) == (1, 7)


def test_ground_has_no_seams_between_tasks(pinpoly, dask):
    x, y, z, _ = land(width=240)
    for i in range(8):
        save_cloud(f"in/{i}.laz", *(values[x // 30 == i] for values in (x, y, z)))
    finish(start(dask, "--tasks", "3", *alone(pinpoly, "ground", "in")))
    assert_as_alone()
    assert len(read("cluster.json")["tasks"]) == 3


def test_a_dead_workers_child_ends_and_its_whole_outputs_are_kept(pinpoly, dask):
    words = alone(pinpoly, "clip", *survey())
    program = stand_in(after='[ "$shard" = 0 ] && mkdir once && exec sleep 600')
    process = start(dask, "--tasks", "1", *words, program=program)
    worker, child = until(lambda: dask.running("sleep 600"))
    written = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*.laz")}
    worker.kill()
    until(lambda: has_ended(child))
    finish(process)
    assert_as_alone()
    assert {path: path.stat().st_mtime_ns for path in Path("out").rglob("*.laz")} == written


def test_a_retry_replaces_no_output_that_the_first_try_might_not(pinpoly, dask):
    words = ("classify", *survey(), "-o", "out/")
    pinpoly.run(*words, "--class", "9")
    Path("out/a/0.laz").unlink()
    before = tree("out")
    program = stand_in('[ "$shard" = 0 ] && mkdir once && kill -9 $$')
    finish(start(dask, "--tasks", "1", *words, "--class", "6", program=program), status=3)
    assert tree("out").items() > before.items()


def test_a_task_that_always_dies_is_given_up_and_the_others_finish(pinpoly, dask):
    program = stand_in('[ "$shard" = 0 ] && echo >>tries && kill -9 $$')
    words = ("classify", *survey(), "-o", "out/", "--report", "-")
    output, errors = finish(start(dask, "--tasks=3", "--retries=1", *words, program=program), 3)
    assert "task 0/3 was given up" in errors
    assert Path("tries").read_text() == "\n\n"
    pinpoly.run(*words[:-2], "--shard", "0/3", "--report", "lost.json")
    failed = [file["input"] for file in json.loads(output)["files"] if file["status"] == "failed"]
    assert failed == [file["input"] for file in read("lost.json")["files"]]


def test_stopping_the_command_stops_its_tasks(pinpoly, dask):
    program = stand_in('[ "$shard" = 0 ] && exec sleep 600')
    process = start(dask, "--tasks", "1", "classify", *survey(), "-o", "out/", program=program)
    _, child = until(lambda: dask.running("sleep 600"))
    process.terminate()
    finish(process, 128 + signal.SIGTERM)
    until(lambda: has_ended(child))


@pytest.mark.parametrize("job", [("classify",), ("stats", *STATS)], ids=lambda j: j[0])
def test_a_bad_tile_gives_status_3_and_one_report(pinpoly, dask, job):
    inputs = survey(4)
    Path("in/a/2.laz").write_bytes(Path("in/a/2.laz").read_bytes()[:300])
    words = alone(pinpoly, *job, *inputs, status=3)
    # So many tasks that some are empty, and the bad tile and the unmatched one have one each.
    _, errors = finish(start(dask, "--tasks", "11", *words), status=3)
    assert_as_alone()
    assert 1 in [task["status"] for task in read("cluster.json")["tasks"]]
    assert errors.count("error: in/a/2.laz") == 1
    assert "4 files, 1 failed" in errors


def test_fail_fast_starts_no_further_task(pinpoly, dask):
    inputs = survey()
    for path in list(Path("in").rglob("*.laz"))[1:]:
        path.write_bytes(path.read_bytes()[:300])
    words = ("stats", *inputs, "-o", "out.csv", "--fail-fast", "--report", "cluster.json")
    finish(start(dask, "--tasks", "20", *words), status=1)
    assert len(read("cluster.json")["tasks"]) < 20
    assert not Path("out.csv").exists()


def test_resume_redoes_only_what_is_missing(pinpoly, dask):
    words = ("classify", *survey(), "-o", "out/", "--resume", "--report", "cluster.json")
    pinpoly.run(*words)
    whole = tree("out")
    Path("out/a/0.laz").unlink()
    finish(start(dask, "--tasks", "3", *words))
    assert [file["status"] for file in read("cluster.json")["files"]] == ["done"] + 7 * ["skipped"]
    assert tree("out") == whole


def test_the_default_is_a_local_cluster_with_a_worker_for_each_gpu(pinpoly):
    survey()
    Path("job.toml").write_text(
        'polygons = "layer.geojson"\npoints_crs = "EPSG:32631"\nquiet = true\n'
        '[stats]\nformat = "tsv"\nvalue = ["z"]\nreport = "cluster.json"\n'
    )
    words = ("stats", "in", "-o", "-", "--config", "job.toml")
    expected = pinpoly.run(*words, "--report", "alone.json").stdout
    program = stand_in('[ "$shard" = 0 ] && mkdir once && sleep 1')
    environment = ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": ",".join(GPUS[:2])}
    process = start(None, *words, program=program, environment=environment)
    until(lambda: Path("once").exists() or process.poll() is not None)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    assert {c.laddr.ip for member in family for c in member.net_connections()} == {"127.0.0.1"}
    assert finish(process) == (expected, "")
    assert results("cluster.json") == results("alone.json")
    tasks = read("cluster.json")["tasks"]
    assert len({task["worker"] for task in tasks}) == 2
    assert {task["gpu"] for task in tasks} == set(GPUS[:2])
    until(lambda: all(map(has_ended, family)))


def test_a_local_clusters_only_worker_is_replaced_and_ctrl_c_is_quiet(pinpoly):
    program = stand_in('[ -n "$shard" ] && echo $$ >>pids && exec sleep 600')
    words = ("--workers", "1", "--tasks", "1", "classify", *survey(2), "-o", "out/", "-q")
    Path("pids").touch()
    as_in_a_terminal = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = start(None, *words, program=program, process_group=0, **as_in_a_terminal)
    try:
        first = psutil.Process(int(until(lambda: Path("pids").read_text().split())[0]))
        first.parent().kill()
        second = psutil.Process(int(until(lambda: Path("pids").read_text().split()[1:])[0]))
    finally:
        os.killpg(process.pid, signal.SIGINT)
    assert finish(process, 128 + signal.SIGINT) == (b"", "")
    until(lambda: has_ended(first) and has_ended(second))


def test_workers_on_one_host_get_a_gpu_each_and_share_the_cores(pinpoly, dask):
    # Each waits until all three run.
    note = 'echo "$CUDA_VISIBLE_DEVICES" >>gpus; while [ $(wc -l <gpus) -lt 3 ]; do sleep 0.1; done'
    program = stand_in(f'if [ -n "$shard" ]; then {note}; fi')
    words = ("classify", *survey(), "-o", "out/", "--report", "cluster.json")
    finish(start(dask, "--tasks", "3", *words, program=program))
    assert sorted(Path("gpus").read_text().split()) == GPUS
    tasks = read("cluster.json")["tasks"]
    assert len({task["worker"] for task in tasks}) == 3
    assert sum(task["threads"] for task in tasks) == max(3, host.Place.here().cores)


@pytest.mark.parametrize(("verb", "name"), [("split", ""), ("clip", "all.laz")])
def test_what_cannot_be_shared_out_runs_as_one_task(pinpoly, dask, verb, name):
    inputs = survey(3)
    for folder in ("alone", "out"):
        Path(folder).mkdir()
    pinpoly.run(verb, *inputs, "-o", f"alone/{name}")
    _, errors = finish(start(dask, verb, *inputs, "-o", f"out/{name}"))
    assert "running as one task, since" in errors
    assert tree("out") == tree("alone") != {}


@pytest.mark.parametrize(
    ("ours", "theirs", "status", "saying"),
    [
        ((), ("--class", "999"), 2, "'999' is not a whole number"),
        ((), ("--shard", "0/2"), 2, "chooses --shard itself"),
        ((), ("--report", "layer.geojson"), 1, "it already exists"),
        ((), ("--report", "layer.geojson", "--overwrite"), 1, "is also an input"),
        (("--directory", "nowhere"), (), 1, "there is no folder"),
        (("--pinpoly", "./absent"), (), 1, "cannot find"),
    ],
)
def test_a_wrong_job_writes_nothing(pinpoly, dask, ours, theirs, status, saying):
    inputs = survey(2)
    before = snapshot()
    _, errors = finish(start(dask, *ours, "classify", *inputs, "-o", "out/", *theirs), status)
    assert saying in errors
    assert snapshot() == before


def test_no_secret_is_printed(pinpoly, dask):
    url = "http://user:hunter2@127.0.0.1:1/a.laz?signature=hunter2"
    program = stand_in("kill -9 $$")  # It dies before it could ask for the URL.
    process = start(dask, "classify", url, "-p", url, "-o", "out/", "-v", program=program)
    _, errors = finish(process, status=1)
    assert "given up" in errors
    assert "hunter2" not in errors + (dask.folder / "log").read_text()


def test_a_claim_takes_the_least_used_gpu_and_frees_it():
    with ExitStack() as stack:
        with host.claim_gpu(GPUS) as first:
            others = [stack.enter_context(host.claim_gpu(GPUS)) for _ in range(4)]
        assert [first, *others] == GPUS + GPUS[:2]
        assert stack.enter_context(host.claim_gpu(GPUS[2:])) == GPUS[2]
        assert stack.enter_context(host.claim_gpu(GPUS)) == first
        assert stack.enter_context(host.claim_gpu([])) is None


@pytest.mark.parametrize(
    ("chosen", "gpus"),
    [(None, ["GPU-a", "GPU-b"]), ("2, 0", ["2", "0"]), ("", []), ("1,-1,2", ["1"])],
)
def test_gpus_are_those_that_cuda_would_show(tmp_path, monkeypatch, chosen, gpus):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if chosen is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert host.visible_gpus() == gpus


def test_only_workers_that_compete_for_cores_divide_them():
    low, high = (host.Place("a", frozenset(range(n, n + 8)), 8) for n in (0, 8))
    places = {"1": low, "2": low, "3": low, "4": high, "5": host.Place("b", low.affinity, 6)}
    assert [host.share_of_cores(name, places) for name in places] == [3, 3, 2, 8, 6]


def test_flags_are_told_from_points_as_pinpoly_does(pinpoly):
    text = pinpoly.run("completions", "fish").stdout.decode()
    verbs = "|".join(command.VERBS)
    flags = re.findall(rf"from (?:{verbs})' (?:-s (\w) )?-l (\S+) (-[rxd])", text)
    assert {name for _, name, kind in flags if kind == "-d"} == command.SWITCHES
    assert {short: name for short, name, _ in flags if short} == command.SHORT_NAMES
    parsed = command.Command.parse("clip", ["-qo-", "a", "--buffer", "-2", "--layer=", "--", "-b"])
    expected = ["clip", "--quiet", "--output=-", "--buffer=-2", "--layer", "", "a", "./-b"]
    assert parsed.words() == expected
