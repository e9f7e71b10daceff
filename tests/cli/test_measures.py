"""--measure, --by, --group and --area, against pandas and shapely."""

import math
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from clouds import random_cloud
from lands import solve

from support import box, write_layer

SQUARES = [shapely.box(0, 0, 60, 60), shapely.box(40, 40, 100, 100), shapely.box(50, 0, 100, 50)]
KINDS = ["wood", "wood", "heath"]
MEASURES = {
    "n = count(fare)": lambda g: g.fare.count(),
    "all = count(*) where fare > 20": lambda g: (g.fare > 20).sum(),
    "total = sum(fare)": lambda g: g.fare.sum(),
    "share = avg(fare > 20) where pay = 'card'": lambda g: (
        g.fare[g.pay == "card"].dropna() > 20
    ).mean(),
    "spread = std(fare * 2)": lambda g: (g.fare * 2).std(),
    "p90 = percentile(fare, 90)": lambda g: g.fare.quantile(0.9),
    "ways = count(distinct pay)": lambda g: g.pay.nunique(),
    "cars = count(distinct car)": lambda g: g.car.nunique(),
    "newest = max(car)": lambda g: g.car.max(),
    "offset = sum(car - 4611686018427387000)": lambda g: (g.car - 4611686018427387000).sum(),
    "first = min(started)": lambda g: g.started.min(),
}
FLAGS = [word for measure in MEASURES for word in ("--measure", measure)]
KEYS = ["--by", "pay", "--by", "late = hour(started) >= 12", "--by", "on = date(started)"]


@pytest.fixture
def trips(pinpoly):
    random, count = np.random.default_rng(1), 3000
    table = pd.DataFrame(random.random((count, 2)) * 110, columns=["x", "y"])
    table["fare"] = np.where(random.random(count) < 0.1, np.nan, random.integers(3, 60, count) / 2)
    table["pay"] = random.choice(["card", "cash", None], count)
    table["car"] = 2**62 + random.integers(0, 400, count)
    seconds = pd.to_timedelta(random.integers(0, 2 * 86_400, count), unit="s")
    table["started"] = (pd.Timestamp("2024-02-28") + seconds).astype("datetime64[us]")
    Path("in").mkdir()
    for i in range(6):
        table[i::6].to_parquet(f"in/{i}.parquet", index=False)
    table.to_csv("in.csv", index=False)
    shapes = map(shapely.geometry.mapping, SQUARES)
    write_layer(*zip(shapes, ({"kind": kind} for kind in KINDS), strict=True))
    return table


def pairs_of(trips):
    parts = [
        trips[shapely.intersects_xy(square, trips.x, trips.y)].assign(polygon_id=i, kind=KINDS[i])
        for i, square in enumerate(SQUARES)
    ]
    return pd.concat(parts)


def check(found, rows, keys):
    rows = rows.assign(late=rows.started.dt.hour >= 12, on=rows.started.dt.date)
    groups = list(rows.groupby(keys, dropna=False)) if keys else [((), rows)]
    assert len(found) == len(groups)
    for (_, row), (key, group) in zip(found.astype(object).iterrows(), groups, strict=True):
        assert [None if pd.isna(v) else v for v in row[keys]] == [
            None if pd.isna(v) else v for v in key
        ]
        assert row["count"] == len(group)
        for measure, compute in MEASURES.items():
            value, expected = row[measure.split()[0]], compute(group)
            if isinstance(expected, float):
                expected = pytest.approx(expected, rel=1e-12, nan_ok=True)
            assert value == expected, measure


@pytest.mark.parametrize("points", ["in/*.parquet", "in.csv"])
@pytest.mark.parametrize("by", [[], KEYS])
@pytest.mark.parametrize("rows", ["polygon_id", "kind", None])
def test_measures_agree_with_pandas(pinpoly, trips, points, by, rows):
    flags = ["-p", "layer.geojson"] * bool(rows) + ["--group", "kind"] * (rows == "kind")
    flags += by or ["--filter", "true"]
    solve(pinpoly, "stats", points, "out.parquet", *FLAGS, *flags)
    expected = pairs_of(trips) if rows else trips
    if rows == "kind":
        expected = expected[~expected.reset_index().duplicated(["index", "kind"]).to_numpy()]
    keys = [rows] * bool(rows) + ["pay", "late", "on"] * bool(by)
    check(pd.read_parquet("out.parquet"), expected, keys)


def test_a_value_of_each_pair(pinpoly, trips):
    flags = ("--by", "polygon.kind", "--measure", "m = sum(polygon.fid + x)")
    pinpoly.stats("in.csv", "layer.geojson", "out.csv", *flags, "--filter", "y > polygon.fid * 10")
    pairs = pairs_of(trips).query("y > polygon_id * 10")
    found = pd.read_csv("out.csv")
    assert list(found["polygon.kind"]) == KINDS
    assert list(found.m) == pytest.approx(
        list((pairs.polygon_id + pairs.x).groupby(pairs.polygon_id).sum())
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["-p", "layer.geojson", "--group", "kind", "--area", *KEYS],
        ["--with", "a=layer.geojson", "--by", "kind = a.kind", "--by", "car"],
        ["-p", "layer.geojson", "--by", "step = floor(fare / 7)"],
    ],
)
def test_shards_and_threads_give_the_same_bytes(pinpoly, trips, flags):
    flags = ["in/*.parquet", *FLAGS, *flags]
    pinpoly.run("stats", *flags, "-o", "whole.parquet", "--threads", 1)
    for shard in range(8):
        pinpoly.run("stats", *flags, "-o", f"{shard}.totals", "--shard", f"{shard}/8")
    pinpoly.run("stats", *flags, "-o", "again.totals", "--shard", "1/8", "--threads", 5)
    assert Path("again.totals").read_bytes() == Path("1.totals").read_bytes()
    Path("again.totals").unlink()
    pinpoly.run("stats", *Path().glob("*.totals"), *flags[1:], "-o", "sum.parquet")
    assert Path("sum.parquet").read_bytes() == Path("whole.parquet").read_bytes()


def test_shards_of_other_layers_are_refused(pinpoly, trips):
    flags = ("--with", "a=layer.geojson", "--by", "k = a.fid")
    for i in 0, 1:
        pinpoly.run("stats", f"in/{i}.parquet", *flags, "-o", f"{i}.totals")
        write_layer(box(0, 0, 9, 9))
    errors = pinpoly.run("stats", "0.totals", "1.totals", *flags, "-o", "o.csv", status=1).errors
    assert "other layers" in errors


def test_the_area_and_the_shape_of_a_group(pinpoly, trips):
    pinpoly.stats("in.csv", "layer.geojson", "out.gpkg", "--group", "kind", "--area")
    found = gpd.read_file("out.gpkg")
    shapes = [SQUARES[2], SQUARES[0] | SQUARES[1]]
    assert shapely.equals(list(found.geometry), shapes).all()
    assert list(found["area"]) == [shape.area for shape in shapes]
    assert list(found.density) == list(found["count"] / found["area"])


@pytest.mark.parametrize("crs", [4326, 2263])
def test_areas_are_in_square_metres(pinpoly, crs):
    ring = shapely.box(-74, 40.7, -73.99, 40.71) - shapely.box(-73.998, 40.702, -73.995, 40.705)
    shapes = [ring, shapely.Point(-73.9, 40.7), shapely.LineString([(-73.8, 40.7), (-73.8, 40.71)])]
    layer = gpd.GeoDataFrame({"r": [0, 12, 5]}, geometry=shapes, crs=4326)
    layer.to_crs(crs).to_file("layer.gpkg")
    Path("in.csv").write_text("lon,lat\n-73.9,40.7\n")
    pinpoly.stats("in.csv", "layer.gpkg", "out.gpkg", "--area", "--buffer-from", "r")
    globe, found = pyproj.Geod(ellps="WGS84"), gpd.read_file("out.gpkg")
    line = globe.geometry_length(shapes[2]) * 10 + math.pi * 25
    expected = [
        abs(globe.geometry_area_perimeter(shapely.orient_polygons(ring))[0]),
        math.pi * 144,
        line,
    ]
    assert list(found["area"]) == pytest.approx(expected, rel=1e-4)
    assert list(found["count"]) == [0, 1, 0]
    assert found.geometry.geom_equals(layer.to_crs(crs).geometry).all()


@pytest.mark.parametrize(
    ("measure", "saying", "status"),
    [
        ("m = mean(fare)", "Did you mean 'avg'?", 2),
        ("m = sum(fare) / 2", "one function", 2),
        ("m = percentile(fare, 101)", "from 0 to 100", 2),
        ("m = avg(started)", "where a number is needed", 2),
        ("count = sum(fare)", "two columns", 2),
        ("m = sum(car)", "does not fit in 64 bits", 1),
    ],
)
def test_wrong_measures(pinpoly, trips, measure, saying, status):
    flags = ("in.csv", "layer.geojson", "out.csv", "--measure", measure)
    pinpoly.refuses(*flags, verb="stats", saying=saying, status=status)


@pytest.mark.parametrize("points", ["in.laz", "in.parquet"])
def test_unsigned_numbers_beyond_63_bits_are_keys_and_values(pinpoly, points):
    cloud = random_cloud(6, 4, extra=[("id", "u8")])
    cloud.id = np.array([2**64 - 1, 2**64 - 2, 2**64 - 1, 7], "u8")
    cloud.withheld[:] = 0
    cloud.write("in.laz")
    pd.DataFrame({"x": cloud.xyz[:, 0], "y": cloud.xyz[:, 1], "id": cloud.id}).to_parquet(
        "in.parquet"
    )
    pinpoly.run("stats", points, "-o", "out.csv", "--by", "id", "--value", "id")
    found = pd.read_csv("out.csv", dtype={"id": str}).set_index("id")
    assert found["count"].to_dict() == {"7": 1, str(2**64 - 2): 1, str(2**64 - 1): 2}
    assert sorted(found.id_max) == [7, 2.0**64, 2.0**64]
