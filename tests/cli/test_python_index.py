"""pinpoly.Index, against shapely."""

import csv
import decimal
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyproj
import pytest
import shapely
from clouds import SIDE
from scenes import layer, pairs, shapes

pytestmark = pytest.mark.module
SQUARES = [shapely.box(0, 0, 2, 2), shapely.box(1, 1, 4, 4)]


def scatter(count, seed=1):
    """Half of the points are whole numbers, and so lie on the boxes' edges."""
    xy = np.random.default_rng(seed).uniform(-10, SIDE + 10, (2, count))
    xy[:, ::2] = xy[:, ::2].round()
    return xy


def winners(points, rows, count, order):
    """`order` gives each row's rank, and the lowest wins."""
    found = np.full(count, -1)
    losers_first = np.argsort(-np.asarray(order)[rows], kind="stable")
    found[points[losers_first]] = rows[losers_first]
    return found


def check(index, x, y, points, rows, order, counts_all=False, to_host=np.asarray):
    first = winners(points, rows, len(x), order)
    np.testing.assert_array_equal(to_host(index.locate(x, y)), first)
    np.testing.assert_array_equal([to_host(one) for one in index.pairs(x, y)], [points, rows])
    counted = rows if counts_all else first[first >= 0]
    np.testing.assert_array_equal(
        to_host(index.count(x, y)), np.bincount(counted, minlength=len(order))
    )


@pytest.mark.parametrize("overlap", ["first", "last", "smallest", "all"])
@pytest.mark.parametrize("count", [0, 1, 700, 150_000])
def test_overlapping_polygons(module, overlap, count):
    polygons = shapes(count, 30)
    x, y = scatter(count)
    order = {"last": -np.arange(30), "smallest": shapely.area(polygons)}.get(overlap, np.arange(30))
    order = np.argsort(np.argsort(order, kind="stable"))
    index = module.Index(polygons, overlap=overlap)
    check(index, x, y, *pairs(x, y, polygons), order, overlap == "all")


def test_a_point_in_a_hundred_polygons(module):
    polygons = [shapely.Point(i % 7, i % 5).buffer(30 + i % 11) for i in range(100)]
    x, y = scatter(3000)
    points, rows = pairs(x, y, polygons)
    assert np.bincount(points).max() == 100
    check(module.Index(polygons, overlap="last"), x, y, points, rows, -np.arange(100))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_conformance_cases(module, data):
    with open(data / "conformance/point_in_polygon.tsv") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    assert len(cases) > 100
    for case in cases:
        if shapely.from_wkt(case["wkt"]).is_empty:
            continue
        for boundary, held in ("inside", ["interior", "boundary"]), ("outside", ["interior"]):
            index = module.Index(case["wkt"], boundary=boundary)
            row = index.locate([float(case["x"])], [float(case["y"])])[0]
            assert (row == 0) == (case["expected"] in held), case


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    ["taxi_zones.shp", "ne_50m_countries.gpkg", "ne_110m_countries.parquet", "us_counties.shp.zip"],
)
def test_real_layers(module, data, name):
    path = data / "polygons" / name
    frame = (geopandas.read_parquet if name.endswith("parquet") else geopandas.read_file)(path)
    random = np.random.default_rng(3)
    vertices = random.choice(shapely.get_coordinates(frame.geometry), 6000)
    reach = np.ptp(frame.total_bounds[::2]) / 500
    x, y = (vertices + random.normal(0, reach, (6000, 2)) * (np.arange(6000) % 3 > 0)[:, None]).T
    rows, points = shapely.STRtree(shapely.points(x, y)).query(frame.geometry, "intersects")
    order = np.lexsort((rows, points))
    for source in path, frame:
        check(module.Index(source), x, y, points[order], rows[order], np.arange(len(frame)))


SOURCES = {
    "path": lambda frame: (frame.to_file("zones.gpkg"), "zones.gpkg")[1],
    "frame": lambda frame: frame,
    "series": lambda frame: frame.geometry,
    "geometry array": lambda frame: frame.geometry.values,
    "shapely": lambda frame: np.array(frame.geometry),
    "wkb": lambda frame: list(shapely.to_wkb(frame.geometry)),
    "pandas wkb": lambda frame: frame.geometry.to_wkb(),
    "polars wkb": lambda frame: pl.Series(list(shapely.to_wkb(frame.geometry))),
    "arrow wkb": lambda frame: pa.chunked_array([shapely.to_wkb(frame.geometry)], pa.binary()),
    "geoarrow wkb": lambda frame: frame.geometry.to_arrow("WKB"),
    "geoarrow array": lambda frame: frame.geometry.to_arrow("geoarrow"),
    "geoarrow table": lambda frame: frame.to_arrow(geometry_encoding="geoarrow", interleaved=False),
    "pyarrow table": lambda frame: pa.table(frame.to_arrow()),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_keeps_the_positions_and_pickles(module, source):
    polygons = shapes(2)
    polygons[0] = polygons[5] = None
    frame = geopandas.GeoDataFrame({"a": range(12)}, geometry=polygons, crs=32631)
    frame.index += 100
    with pytest.warns(module.PinpolyWarning, match="skipped 2 features") as caught:
        index = module.Index(SOURCES[source](frame))
    assert caught[0].filename == __file__
    pickled = pickle.dumps(index)
    if source == "path":
        os.remove("zones.gpkg")
    x, y = scatter(2000)
    for one in index, pickle.loads(pickled):
        assert len(one) == 12
        check(one, x, y, *pairs(x, y, polygons), np.arange(12))


@pytest.mark.parametrize("source", ["path", "frame", "geoarrow array", "pyarrow table", "srid"])
def test_points_in_another_crs(module, source):
    polygons = shapely.transform(shapes(3), lambda xy: xy + np.array([500_000, 5_700_000]))
    frame = geopandas.GeoDataFrame(geometry=polygons, crs=32631)
    with_srid = shapely.to_wkb(shapely.set_srid(polygons, 32631), include_srid=True)
    x, y = scatter(4000)[:, 1::2] + np.array([[500_000], [5_700_000]])
    degrees = pyproj.Transformer.from_crs(32631, 4326, always_xy=True).transform(x, y)
    index = module.Index(with_srid if source == "srid" else SOURCES[source](frame), points_crs=4326)
    for one in index, pickle.loads(pickle.dumps(index)):
        check(one, *degrees, *pairs(x, y, polygons), np.arange(12))


def test_polygons_across_longitude_180(module):
    eastward = [shapely.box(170, -20, 190, -10), shapely.box(178, -16, 200, 0)]
    drawn = shapely.transform(eastward, lambda xy: (xy + 180) % 360 - 180)
    with pytest.warns(module.PinpolyWarning, match=r"2 polygons.*\n.* wrap_longitude= takes"):
        module.Index(drawn, polygons_crs=4326)
    index = module.Index(drawn, polygons_crs=4326, wrap_longitude=True)
    x, y = np.mgrid[-180:361, -22:3].reshape(2, -1).astype(float)
    for one in index, pickle.loads(pickle.dumps(index)):
        check(one, x, y, *pairs(x % 360, y, eastward), np.arange(2))


def test_reach_of_lines_and_points(module):
    things = [*shapely.boundary(shapes(4, 6)), shapely.Point(50, 50), shapely.box(20, 20, 40, 40)]
    path = layer(things)
    x, y = scatter(6000)[:, 1::2]
    distances = shapely.distance(shapely.points(x, y)[:, None], things)
    clear = (abs(distances - 3.048) > 0.01).all(1)
    index = pickle.loads(pickle.dumps(module.Index(path, buffer="10ft")))
    check(index, x[clear], y[clear], *np.nonzero(distances[clear] <= 3.048), np.arange(8))
    near = np.flatnonzero(distances.min(1) <= 5)
    check(module.Index(path, nearest=5), x, y, near, distances.argmin(1)[near], np.arange(8))
    odd = [np.nan, np.inf, -np.inf, 1e308, 50], [50, 50, np.inf, -1e308, np.nan]
    for options in {"nearest": 5}, {"buffer": 5}:
        assert list(module.Index(path, **options).locate(*odd)) == [-1] * 5


@pytest.mark.parametrize(
    "x",
    [
        [0.5, None, 3],
        np.array([0.5, np.nan, 3], "f4"),
        np.array([0.5, np.inf, 3], ">f8"),
        np.array([3, 0, np.nan, 0, 0.5])[::-2],
        np.array([(0, 0.5), (0, np.nan), (0, 3)], "u1,f8")["f1"],
        np.ma.array([1, 1, 3], mask=[0, 1, 0]),
        pd.Series([0.5, None, 3], index=[7, 8, 9]),
        pd.Series([0.5, None, 3], dtype="Float64"),
        pd.Series([1, None, 3], dtype="int64[pyarrow]"),
        pd.Series([0.5, pd.NA, 3], dtype=object),
        pl.Series([0.5, None, 3.0]),
        pl.Series([1, None, 3]),
        pa.array([9, 0.5, None, 3]).slice(1),
        pa.chunked_array([[0.5], [None, 3.0]]),
        pa.array([decimal.Decimal("0.5"), None, decimal.Decimal(3)]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_every_kind_of_array(module, x):
    rows = module.Index(SQUARES).locate(x, np.broadcast_to(1.5, 3))
    assert (type(rows), rows.dtype, list(rows)) == (np.ndarray, "int32", [0, -1, 1])


@pytest.mark.parametrize(
    ("x", "error", "saying"),
    [
        ([1.0], ValueError, "x has 1 values, but y has 2"),
        (1.0, ValueError, "one dimension"),
        (None, ValueError, "one dimension"),
        ([[1.0], [2.0]], ValueError, "one dimension"),
        (["1", "2"], TypeError, "real numbers"),
        (["1", None], TypeError, "real numbers, not str"),
        (pd.Series(["1", "2"]), TypeError, "real numbers"),
        ([True, False], TypeError, "real numbers"),
        ([1j, 2j], TypeError, "real numbers"),
        (np.array([1, 2], "M8[s]"), TypeError, "real numbers"),
        (shapely.points([0, 1], [0, 1]), TypeError, "not Point"),
    ],
)
def test_wrong_coordinates(module, x, error, saying):
    index = module.Index(SQUARES)
    for method in index.locate, index.pairs, index.count:
        with pytest.raises(error, match=saying):
            method(x, [1.0, 2.0])


@pytest.mark.parametrize(
    ("polygons", "options", "error", "saying"),
    [
        (7, {}, TypeError, "not int"),
        ({"a": 1}, {}, TypeError, "not dict"),
        ([SQUARES[0], 7], {}, TypeError, "shape 1"),
        ("a\0b", {}, ValueError, "NUL"),
        ([], {}, None, "has no polygons"),
        ([shapely.Point(0, 0)], {}, None, "has no polygons.*\n.* buffer= or nearest="),
        (SQUARES, {"polygons_crs": "Mars"}, None, "polygons_crs="),
        ([SQUARES[0].wkb, SQUARES[0].wkb[:-9]], {}, None, "feature 1.* not whole"),
        (pd.DataFrame({"a": [1], "b": [2]}), {}, None, "has no polygons"),
        ("missing.gpkg", {}, None, "missing.gpkg"),
        (SQUARES, {"boundary": "in"}, None, "boundary: 'in' is not one of inside"),
        (SQUARES, {"buffer": np.nan}, None, "buffer: 'nan'"),
        (SQUARES, {"nearest": -1}, None, "nearest: -1"),
        ([shapely.box(0, 0, 900, 900)], {"wrap_longitude": True}, None, "wrap_longitude= is for"),
        (SQUARES, {"points_crs": "Mars"}, None, "points_crs"),
    ],
)
def test_wrong_polygons_and_options(module, polygons, options, error, saying):
    with pytest.raises(error or module.Error, match=saying):
        module.Index(polygons, **options)


def test_damaged_wkb_is_an_error_or_a_layer(module, recwarn):
    random = np.random.default_rng(5)
    refused = 0
    for _ in range(300):
        wkb = bytearray(shapes(1)[1].wkb)
        wkb[random.integers(min(len(wkb), 40))] = random.integers(256)
        try:
            assert module.Index([wkb]).locate([1], [1])[0] in (-1, 0)
        except module.Error:
            refused += 1
    assert 0 < refused < 300


def test_a_pickle_of_a_later_version_or_cut_short(module):
    options, stored = module.Index(SQUARES).__getstate__()
    for wrong, saying in (b"\2" + stored[1:], "version 2"), (stored[:-1], "cut short"):
        with pytest.raises(module.Error, match=saying):
            module.Index.__new__(module.Index).__setstate__((options, wrong))


def test_many_threads_share_an_index(module):
    polygons = shapes(6)
    index = module.Index(polygons)
    x, y = scatter(70_000)
    expected = winners(*pairs(x, y, polygons), len(x), np.arange(12))
    with ThreadPoolExecutor(6) as pool:
        for rows in pool.map(lambda _: index.locate(x, y), range(24)):
            np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("order", [1, -1])
def test_it_loads_beside_other_copies_of_its_libraries(module, order):
    frame = geopandas.GeoDataFrame(geometry=[shapely.box(499_000, 0, 501_000, 9000)], crs=32631)
    frame.to_parquet("zones.parquet")
    steps = [
        "import pinpoly\n"
        "assert pinpoly.Index('zones.parquet', points_crs=4326).locate([3], [0.01]) == 0",
        "import geopandas\ngeopandas.read_parquet('zones.parquet').to_crs(4326).to_file('a.fgb')",
    ][::order]
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(steps * 2)],
        env={"PYTHONPATH": os.environ["PYTHONPATH"], "PROJ_DATA": pyproj.datadir.get_data_dir()},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_cuda_without_a_gpu_is_an_error(module):
    code = "import pinpoly; pinpoly.Index('POLYGON((0 0,1 0,1 1,0 0))', backend='cuda')"
    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    errors = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).stderr
    assert b"pinpoly.Error" in errors
    assert b"NVIDIA" in errors or b"CUDA" in errors
