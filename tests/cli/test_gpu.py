"""The GPU writes the bytes that the CPU does."""

import functools
import json
import os
from pathlib import Path

import pytest

from support import STOPS, TOWN, TOWN_LAYER, Pinpoly

MODES = ["memcpy", "copy-kernel", "mapped"]


@functools.cache
def diagnosis():
    return Pinpoly().run("doctor").stdout.decode()


@pytest.fixture(autouse=True)
def gpu():
    if "No usable GPU" in diagnosis():
        stop = pytest.fail if os.environ.get("PINPOLY_REQUIRE_GPU") == "1" else pytest.skip
        stop(diagnosis().splitlines()[0])


def check_same_file(pinpoly, job, mode, *gpu_flags):
    pinpoly.classify(*job, "--backend", "cpu")
    expected = Path(job[2]).read_bytes()
    os.remove(job[2])
    report = pinpoly.classify(*job, *gpu_flags)
    assert (report["backend"], report["transfer"]) == ("cuda", mode)
    assert Path(job[2]).read_bytes() == expected
    return report


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("streams", [1, 3, 8])
@pytest.mark.parametrize("chunk_size", [1, 333, "5M"])
@pytest.mark.parametrize(
    ("points", "out"), [(TOWN, "out.laz"), (STOPS, "out.csv")], ids=["laz", "csv"]
)
def test_modes_streams_and_chunks(pinpoly, mode, streams, chunk_size, points, out):
    flags = ("--transfer", mode, "--streams", streams, "--chunk-size", chunk_size)
    check_same_file(pinpoly, (points, TOWN_LAYER, out), mode, *flags)


def test_real_jobs(pinpoly, data):
    delft = (data / "lidar/delft_ahn3_1.laz", data / "lidar/delft_bgt.gpkg", "out.laz")
    taxis = (data / "points/nyc_yellow_2016.csv", data / "polygons/taxi_zones.shp", "out.csv")
    taxis += ("--x", "startLon", "--y", "startLat", "--field", "zone")
    reports = [
        check_same_file(pinpoly, (*delft, "--class", 6), "memcpy", "--backend", "cuda"),
        check_same_file(pinpoly, delft, "copy-kernel", "--zero-copy"),
        check_same_file(pinpoly, taxis, "memcpy", "--backend", "cuda"),
    ]
    assert [report["matched"] for report in reports] == [239_597, 239_597, 4910]


def test_the_trace_has_every_stream(pinpoly):
    flags = ("--backend", "cuda", "--chunk-size", 20, "--trace", "trace.json")
    pinpoly.classify(STOPS, TOWN_LAYER, "out.csv", *flags)
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert len({(e["tid"], e["name"]) for e in events if e["pid"] == 2 and e["ph"] == "X"}) == 9


def test_doctor_measures_each_mode_and_names_obstacles(pinpoly):
    for part in *(f"\n{mode}: " for mode in MODES), "GB/s up", "stream 2 |", "Recommendation":
        assert part in diagnosis()
    blocked = pinpoly.run("doctor", env={**os.environ, "CUDA_LAUNCH_BLOCKING": "1"})
    assert b"CUDA_LAUNCH_BLOCKING makes every launch wait" in blocked.stdout


@pytest.mark.parametrize("mode", MODES)
def test_overlap_all(pinpoly, mode):
    job = (TOWN, TOWN_LAYER, "out.parquet", "--overlap", "all")
    report = check_same_file(pinpoly, job, mode, "--transfer", mode)
    assert report["rows"] > report["points"]  # The two roads cross.


def test_parquet(pinpoly):
    pinpoly.classify(STOPS, TOWN_LAYER, "in.parquet", "--prefix", "earlier_")
    check_same_file(
        pinpoly, ("in.parquet", TOWN_LAYER, "out.parquet"), "memcpy", "--backend", "cuda"
    )
