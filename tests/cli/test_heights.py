"""`--terrain` gives the height above ground that SciPy's interpolation does."""

from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from clouds import first_holder, records
from lands import CORNER, hills, save_cloud, save_raster, scatter
from scenes import layer
from scipy.interpolate import RegularGridInterpolator

from support import warned

PLOTS = [
    shapely.box(*np.array(box) + np.tile(CORNER, 2) + 0.005)
    for box in [(10, 10, 50, 60), (40, 50, 90, 95)]
]
FLAGS = ("--terrain", "terrain.tif")


@pytest.fixture
def hag(pinpoly):
    """Writes in.laz, in.csv, in.parquet and terrain.tif, and returns the right heights."""
    middles = np.arange(-9, 110, 2.0)
    cells = hills(*np.meshgrid(middles * 5, middles * 3)).astype(np.float32)
    save_raster("terrain.tif", cells[::-1], side=2, corner=CORNER - 10)
    x, y = scatter(100, 100, density=6)
    cloud = laspy.read(
        save_cloud("in.laz", x, y, np.random.default_rng(2).uniform(90, 130, len(x)))
    )
    table = pd.DataFrame(cloud.xyz, columns=list("xyz"))
    table.to_csv("in.csv", index=False)
    table.to_parquet("in.parquet")
    return cloud.xyz[:, 2] - RegularGridInterpolator((middles, middles), cells.astype(float))(
        (y, x)
    )


def plots():
    cloud = laspy.read("in.laz")
    return first_holder(cloud.x, cloud.y, PLOTS)


def column(path, name):
    if path.endswith(("laz", "las")):
        return np.asarray(laspy.read(path)[name])
    return (pd.read_csv if path.endswith("csv") else pd.read_parquet)(path)[name].to_numpy()


@pytest.mark.parametrize("near", [(), ("--nearest", 3)])
@pytest.mark.parametrize(
    "job",
    ["laz laz", "laz las", "laz csv", "laz parquet", "csv csv", "parquet parquet", "csv parquet"],
)
def test_classify_adds_it_to_every_point(pinpoly, hag, job, near):
    given, made = job.split()
    flags = (*FLAGS, *near, "--points-crs", "EPSG:32631")
    pinpoly.classify(f"in.{given}", layer(PLOTS), f"out.{made}", *flags)
    np.testing.assert_allclose(column(f"out.{made}", "hag"), hag, rtol=0, atol=1e-5)
    if near:
        assert (column(f"out.{made}", "polygon_distance")[plots() >= 0] == 0).all()


def test_a_point_in_two_polygons_has_it_twice(pinpoly, hag):
    pinpoly.classify("in.laz", layer(PLOTS), "out.csv", *FLAGS, "--overlap", "all")
    cloud = laspy.read("in.laz")
    rows = np.maximum(1, sum(shapely.intersects_xy(p, *cloud.xyz.T[:2]).astype(int) for p in PLOTS))
    np.testing.assert_allclose(column("out.csv", "hag"), np.repeat(hag, rows), rtol=0, atol=1e-5)


def test_height_ranges_count_from_the_ground(pinpoly, hag):
    polygons, cloud = layer(PLOTS, low=[3, 12]), laspy.read("in.laz")
    pinpoly.clip("in.laz", polygons, "out.laz", *FLAGS, "--z-min", 2, "--z-max", 9)
    kept = (plots() >= 0) & (hag >= 2) & (hag <= 9)
    assert np.array_equal(records(laspy.read("out.laz")), records(cloud)[kept])

    pinpoly.classify("in.laz", polygons, "out.laz", *FLAGS, "--z-min-from", "low", "--class", 6)
    above = [
        shapely.intersects_xy(p, *cloud.xyz.T[:2]) & (hag >= low)
        for p, low in zip(PLOTS, [3, 12], strict=True)
    ]
    cloud.classification = 6 * np.any(above, axis=0)
    assert np.array_equal(records(laspy.read("out.laz")), records(cloud))


def test_stats(pinpoly, hag):
    flags = ("--value", "hag", "--value", "z", "--percentile", 50, "--overlap", "first")
    pinpoly.stats("in.laz", layer(PLOTS), "out.csv", *FLAGS, *flags)
    found, groups = pd.read_csv("out.csv"), pd.Series(hag).groupby(plots())
    for figure in "min", "max", "mean", "sum", "std":
        assert list(found[f"hag_{figure}"]) == pytest.approx(list(groups.agg(figure)[1:]))
    assert list(found.hag_p50) == pytest.approx(list(groups.median()[1:]), abs=0.06)
    assert (found.z_min >= 90).all()


def test_where_the_terrain_has_no_data(pinpoly, hag):
    cells = np.full((100, 60), 100.0)
    cells[:, 20:30] = np.nan
    save_raster("terrain.tif", cells)
    x, _, z = (laspy.read("in.laz").xyz - [*CORNER, 0]).T
    none = ((x > 20) & (x < 30)) | (x > 60)
    report = pinpoly.classify("in.laz", layer(PLOTS), "out.csv", *FLAGS)
    assert warned(report, "the terrain has no data there")
    np.testing.assert_allclose(column("out.csv", "hag"), np.where(none, np.nan, z - 100), atol=1e-5)
    report = pinpoly.clip("in.laz", layer(PLOTS), "out.laz", *FLAGS, "--z-min", -99)
    assert report["rows"] == np.sum((plots() >= 0) & ~none)


@pytest.mark.parametrize("side", [1, 0.3, 0.7])
def test_a_terrain_covers_its_own_points_on_the_borders_of_cells(pinpoly, side):
    x, y = np.mgrid[:210, :210].reshape(2, -1) / 10
    diamond = abs(x - 10.5) + abs(y - 10.5) < 13
    save_cloud("in.laz", x[diamond], y[diamond], np.full(diamond.sum(), 4), classification=2)
    pinpoly.run("terrain", "in.laz", "-o", "terrain.tif", "--resolution", side)
    pinpoly.classify("in.laz", layer(PLOTS), "out.laz", *FLAGS, "--strict")
    assert (column("out.laz", "hag") == 0).all()


def test_a_terrain_in_another_crs_and_unit(pinpoly, hag):
    x, y, z = laspy.read("in.laz").xyz.T
    crs = "+proj=tmerc +lon_0=3.01 +lat_0=51.45 +datum=WGS84 +units=ft"
    east, _ = pyproj.Transformer.from_crs(32631, crs, always_xy=True).transform(x, y)
    middles = np.arange(-3950, 4000, 100)
    cells = np.tile(300 + middles / 10, (80, 1))
    save_raster("terrain.tif", cells, side=100, crs=crs, corner=(-4000, -4000))
    pinpoly.classify("in.laz", layer(PLOTS), "out.laz", *FLAGS, "--strict")
    np.testing.assert_allclose(column("out.laz", "hag"), z - (300 + east / 10) * 0.3048, atol=1e-4)


def test_a_new_terrain_is_not_resumed_from(pinpoly, hag):
    def outputs():
        return pinpoly.classify("in.laz", polygons, "out.laz", *FLAGS, "--resume")["outputs"]

    polygons = layer(PLOTS)
    assert [outputs(), outputs()] == [1, 0]
    save_raster("terrain.tif", np.zeros((9, 9)), side=20)
    assert outputs() == 1


def test_refusals(pinpoly, hag):
    job = ("in.laz", layer(PLOTS), "out.csv")
    Path("flat.csv").write_text("x,y\n500020,5700020\n")
    pinpoly.refuses(*job, "--value", "hag", verb="stats", saying="--terrain", status=None)
    pinpoly.refuses(*job, "--terrain", "none.tif", saying="none.tif")
    pinpoly.refuses(*job, "--terrain", "in.parquet", saying="as a raster")
    pinpoly.refuses(
        "flat.csv", *job[1:], *FLAGS, "--points-crs", "EPSG:32631", saying="--z", status=None
    )
