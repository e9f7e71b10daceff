"""A GPU's solvers give the CPU's bytes."""

from pathlib import Path

import numpy as np
import pytest
from lands import CORNER, hills, land, mountain, save_cloud, scatter, solve

from support import box, write_layer

CRS = ("--points-crs", "EPSG:32631")
pytestmark = pytest.mark.gpu


def compare(pinpoly, verb, points, out, *flags):
    cpu = solve(pinpoly, verb, points, f"cpu.{out}", *flags, "--backend", "cpu")
    gpu = solve(pinpoly, verb, points, f"gpu.{out}", *flags, "--backend", "cuda")
    assert (gpu["backend"], gpu["converged"]) == ("cuda", cpu["converged"])
    assert gpu["chunks_on_gpu"] == gpu["chunks"] > 0
    assert Path(f"gpu.{out}").read_bytes() == Path(f"cpu.{out}").read_bytes()


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (55, 23), (300, 200), (900, 90)])
@pytest.mark.parametrize("relief", [hills, mountain])
def test_made_land(pinpoly, relief, size):
    points = save_cloud("in.laz", *land(relief, *size)[:3], crs=None)
    compare(pinpoly, "ground", points, "laz", *CRS)
    compare(pinpoly, "terrain", "gpu.laz", "tif", *CRS, "--resolution", 0.5)


@pytest.mark.parametrize("flags", ["--iterations 9", "--resolution 0.4 --rigidness 3"])
def test_flags(pinpoly, flags):
    points = save_cloud("in.laz", *land()[:3], crs=None)
    compare(pinpoly, "ground", points, "laz", *CRS, *flags.split())


def test_a_lake_across_windows(pinpoly):
    x, y = scatter(2600, 500, density=0.2)
    dry = np.hypot((x - 1400) / 1100, (y - 250) / 220) > 1
    points = save_cloud("in.laz", x[dry], y[dry], hills(x, y)[dry], crs=None, classification=2)
    compare(pinpoly, "terrain", points, "tif", *CRS)


def test_real_land(pinpoly, data):
    for name in "isprs/samp11-utm.laz", "Topography.laz", "delft_ahn3_1.laz":
        compare(pinpoly, "ground", data / "lidar" / name, "laz")
        compare(pinpoly, "terrain", "gpu.laz", "tif")


def test_heights_above_ground(pinpoly):
    x, y, z, ground = land()
    points = save_cloud("in.laz", x, y, z, crs=None, classification=2 * ground)
    solve(pinpoly, "terrain", points, "terrain.tif", *CRS)
    flags = (
        "-p",
        write_layer(box(*CORNER + 9.0, *CORNER + 150.0)),
        "--terrain",
        "terrain.tif",
        *CRS,
    )
    compare(pinpoly, "classify", points, "laz", *flags)
    compare(pinpoly, "clip", points, "laz", *flags, "--z-min", 2)
    compare(pinpoly, "stats", points, "csv", *flags, "--value", "hag", "--percentile", 95)


@pytest.mark.parametrize("side", [3, 57, 500])
def test_bench_finds_every_bit_the_same(pinpoly, side):
    printed = pinpoly.run("bench", "--grid", side, "--backend", "cuda").stdout.decode()
    assert printed.count("GPU, ") == 3
