"""Runs that die, and the runs that finish their work."""

import fcntl
import json
import os
import random
import resource
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import pytest
from scenes import files_in, layer
from tiles import strip_layer, strips, write_tiles

from support import PROGRAM, STOPS, TOWN, TOWN_LAYER, box, write_layer


def start(*flags, out="out/"):
    words = [PROGRAM, "classify", "in", "-p", "layer.geojson", "-o", out, "-q", *flags]
    return subprocess.Popen(words, stderr=subprocess.DEVNULL)


def redone(pinpoly, *flags, verb="classify", out="out/", **options):
    words = (verb, "in", "-p", "layer.geojson", "-o", out, "--resume", "--report", "-", *flags)
    report = json.loads(pinpoly.run(*words, **options).stdout)
    return [Path(file["input"]).name for file in report["files"] if file["status"] == "done"]


def leftovers():
    return list(Path("out").rglob(".pinpoly-*"))


@pytest.fixture
def whole(pinpoly):
    write_tiles(60, 4000)
    pinpoly.classify("in", strip_layer(60), "whole/", "--field", "name")
    return files_in("whole")


def test_fifty_kills(pinpoly, whole):
    began = time.monotonic()
    start("--field", "name", out="timed/").wait()
    seconds, dice, partial = time.monotonic() - began, random.Random(1), 0
    for _ in range(50):
        shutil.rmtree("out", ignore_errors=True)
        run = start("--field", "name", *dice.choice([[], ["--resume"]]))
        time.sleep(dice.uniform(0.1, 1) * seconds)
        run.kill()
        run.wait()
        found = {name: raw for name, raw in files_in("out").items() if ".pinpoly-" not in name}
        assert found.items() <= whole.items()
        partial += 0 < len(found) < len(whole)
        tiles = sum(name.endswith(".laz") for name in found)
        assert len(redone(pinpoly, "--field", "name")) == 60 - tiles
        assert (files_in("out"), leftovers()) == (whole, [])
    assert partial > 0


def test_a_full_disk(pinpoly, whole):
    """A real one where the system lets a user mount it, and a limit on file size everywhere."""
    os.mkdir("small")
    job = f"'{PROGRAM}' classify in -p layer.geojson --field name -q -o small/"
    script = (
        f"mount -t tmpfs -o size=2M none small || exit 9; {job}; s=$?; cp -a small out; exit $s"
    )
    done = subprocess.run(["sh", "-c", 'unshare -Urm sh -c "$0"', script], capture_output=True)
    if Path("out").exists():
        assert (done.returncode, b"No space left" in done.stderr) == (3, True)
        assert files_in("out").items() < whole.items()
        assert 0 < len(redone(pinpoly, "--field", "name")) < 60
        assert files_in("out") == whole
        shutil.rmtree("out")

    limit = sorted(len(raw) for name, raw in whole.items() if name.endswith(".laz"))[30]

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    first = redone(pinpoly, "--field", "name", status=3, preexec_fn=small_files)
    assert files_in("out").items() < whole.items()
    assert len(first) + len(redone(pinpoly, "--field", "name")) == 60
    assert files_in("out") == whole


def test_two_runs_into_one_folder(pinpoly, whole):
    runs = [start("--field", "name", "--overwrite"), start("--overwrite", "--class", "6")]
    assert [run.wait() for run in runs] == [0, 0]
    pinpoly.classify("in", "layer.geojson", "other/", "--class", 6)
    other, mixed = files_in("other"), files_in("out")
    assert all(raw in (whole[name], other.get(name)) for name, raw in mixed.items())
    stale = [name for name in other if mixed[name] != whole[name]]
    assert len(redone(pinpoly, "--field", "name")) == len(stale)
    assert files_in("out") == whole


def test_only_what_changed_is_redone(pinpoly):
    write_tiles(4)
    strip_layer()
    assert len(redone(pinpoly)) == 4
    assert redone(pinpoly, "--threads", 1, "--strict", "--backend", "cpu") == []
    os.utime("in/a/000.laz", (1, 1))
    os.remove("out/b/001.laz")
    os.truncate("out/a/002.laz", 500)
    assert redone(pinpoly) == ["000.laz", "002.laz", "001.laz"]
    assert len(redone(pinpoly, "--class", 6)) == 4
    layer(strips(2))
    assert len(redone(pinpoly, "--class", 6)) == 4
    write_tiles(1, folder="in/new")
    assert redone(pinpoly, "--class", 6) == ["000.laz"]


def test_a_file_that_is_not_ours_stays(pinpoly):
    write_tiles(2)
    strip_layer()
    os.makedirs("out/a")
    Path("out/a/000.laz").write_text("mine")
    assert redone(pinpoly, status=3) == ["001.laz"]
    assert Path("out/a/000.laz").read_text() == "mine"


def test_leftovers_go_unless_a_living_run_holds_them(pinpoly):
    write_tiles(2)
    strip_layer()
    os.makedirs("out/a/.pinpoly-1.part/0")
    Path("out/.pinpoly-2.part").touch()
    with Path("out/.pinpoly-3.part").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        redone(pinpoly)
    assert leftovers() == [Path("out/.pinpoly-3.part")]


@pytest.mark.parametrize(("verb", "out"), [("stats", "o.csv"), ("split", "o/{name}.laz")])
def test_an_output_of_all_inputs(pinpoly, verb, out):
    write_tiles(3)
    strip_layer()
    assert [len(redone(pinpoly, verb=verb, out=out)) for _ in range(2)] == [3, 0]
    os.utime("in/a/000.laz", (1, 1))
    assert len(redone(pinpoly, verb=verb, out=out)) == 3


def count_in_box(pinpoly, polygons, *flags):
    words = ("stats", "in.csv", "-p", polygons, "-o", "out.csv", "--resume", *flags)
    pinpoly.run(*words, "--points-crs", "EPSG:32631")
    return int(Path("out.csv").read_text().split(",")[-1])


@pytest.mark.parametrize("polygons", ["/vsizip/a.zip/layer.geojson", "a.vrt", "layer.geojson"])
def test_polygons_that_change_unseen(pinpoly, polygons):
    """Behind an archive's path, behind a VRT, or with the same size and time."""
    Path("in.csv").write_text("x,y\n" + "".join(f"{x}.5,1\n" for x in range(10)))
    source = '<OGRVRTLayer name="layer"><SrcDataSource>layer.geojson</SrcDataSource></OGRVRTLayer>'
    Path("a.vrt").write_text(f"<OGRVRTDataSource>{source}</OGRVRTDataSource>")
    for width in 4, 7:
        write_layer(box(0, 0, width, 2))
        with zipfile.ZipFile("a.zip", "w") as archive:
            archive.write("layer.geojson")
        for name in "layer.geojson", "a.zip":
            os.utime(name, (1e9, 1e9))
        assert count_in_box(pinpoly, polygons) == width


def test_a_terrain_that_changes_behind_a_vrt(pinpoly):
    Path("in.csv").write_text("x,y,z\n" + "".join(f"1,1,{z}.5\n" for z in range(10)))
    polygons = write_layer(box(0, 0, 2, 2))
    head = "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n"
    for height in 4, 7:
        Path("ground.asc").write_text(head + f"{height} {height}\n" * 2)
        if not Path("a.vrt").exists():
            subprocess.run(["gdalbuildvrt", "-q", "a.vrt", "ground.asc"], check=True)
        flags = ("--terrain", "a.vrt", "--z-max", 0)
        assert count_in_box(pinpoly, polygons, *flags) == height


@pytest.mark.parametrize("points", [STOPS, TOWN])
def test_points_from_a_named_pipe_are_never_up_to_date(pinpoly, points):
    os.mkfifo("pipe")
    for _ in range(2):
        with subprocess.Popen(["cp", points, "pipe"]):
            words = ("classify", "pipe", "-p", TOWN_LAYER, "-o", "o.csv", "--resume")
            report = json.loads(pinpoly.run(*words, "--report", "-").stdout)
        assert [file["status"] for file in report["files"]] == ["done"]
