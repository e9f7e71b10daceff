"""Choosing points, and polygons without a file."""

import json
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pytest
import shapely
from clouds import records, written
from scenes import inside, layer, pairs, shapes, survey

from support import STOPS, TOWN, TOWN_LAYER, box, warned, write_layer

CHOICES = {
    "--only-class 2,6": lambda c: np.isin(c.classification, [2, 6]),
    "--ignore-class 2 --ignore-class 9": lambda c: np.isin(c.classification, [1, 6]),
    "--only-class 2,6 --ignore-class 6": lambda c: c.classification == 2,
    "--returns first": lambda c: c.return_number == 1,
    "--returns last": lambda c: np.array(c.return_number) == np.array(c.number_of_returns),
    "--returns single": lambda c: c.number_of_returns == 1,
    "--z-min -1.5 --z-max 12": lambda c: (np.array(c.z) >= -1.5) & (np.array(c.z) <= 12),
    "--z intensity --z-max 9000": lambda c: c.intensity <= 9000,
}


@pytest.mark.parametrize("flags", CHOICES)
@pytest.mark.parametrize(("point_format", "kind"), [(1, "las"), (6, "laz")])
def test_every_command(pinpoly, flags, point_format, kind):
    cloud, polygons = survey(point_format), shapes(1)
    job, chosen = (written(cloud, f"in.{kind}"), layer(polygons)), np.array(CHOICES[flags](cloud))
    matched = chosen & inside(cloud.x, cloud.y, polygons)
    flags = flags.split()
    pinpoly.classify(*job, f"out.{kind}", "--class", 20, *flags)
    expected = np.where(matched, 20, cloud.classification)
    assert np.array_equal(laspy.read(f"out.{kind}").classification, expected)
    pinpoly.clip(*job, "out.las", "--invert", *flags)
    assert np.array_equal(records(laspy.read("out.las")), records(cloud)[~matched])
    rows = chosen[pairs(cloud.x, cloud.y, polygons)[0]].sum()
    assert pinpoly.split(*job, "out/", *flags)["rows"] == rows
    pinpoly.stats(*job, "out.csv", "--keep-withheld", *flags)
    assert pd.read_csv("out.csv")["count"].sum() == rows
    assert pinpoly.job("preview", *job, "out.png", *flags)["matched"] == matched.sum()


@pytest.mark.parametrize("kind", ["csv", "parquet", "arrow"])
def test_tables(pinpoly, kind):
    cloud, polygons = survey(6), shapes(1)
    pinpoly.clip(written(cloud, "in.las"), write_layer(box(-1, -1, 200, 200)), f"in.{kind}")
    flags = ["--only-class 2,6", "--returns last", "--z-min -1.5 --z-max 12"]
    pinpoly.classify(f"in.{kind}", layer(polygons), "out.parquet", *" ".join(flags).split())
    chosen = np.all([CHOICES[flag](cloud) for flag in flags], axis=0)
    matched = pd.read_parquet("out.parquet").polygon_id.notna()
    assert np.array_equal(matched, chosen & inside(cloud.x, cloud.y, polygons))


@pytest.mark.parametrize("seed", range(4))
def test_a_polygon_that_refuses_a_height_leaves_it_to_the_next(pinpoly, seed):
    cloud, polygons = survey(6, seed=seed), shapes(seed)
    low = [None if i % 4 == 0 else float(i) for i in range(len(polygons))]
    high = [None if i % 5 == 0 else 3 * i + 5 for i in range(len(polygons))]
    job = written(cloud, "in.laz"), layer(polygons, low=low, high=high)
    flags = ("--z-min-from", "low", "--z-max-from", "high")
    point, polygon = pairs(cloud.x, cloud.y, polygons)
    z = np.array(cloud.z)[point]
    kept = ~(z < np.array(low, float)[polygon]) & ~(z > np.array(high, float)[polygon])
    point, polygon = point[kept], polygon[kept]

    first = np.full(len(cloud.points), -1)
    first[point[::-1]] = polygon[::-1]
    pinpoly.classify(*job, "out.laz", *flags)
    assert np.array_equal(laspy.read("out.laz").polygon_id, first)
    pinpoly.classify(*job, "out.parquet", *flags, "--overlap", "all")
    assert list(pd.read_parquet("out.parquet").polygon_id.dropna()) == list(polygon)
    assert pinpoly.clip(*job, "out.las", *flags)["rows"] == len(set(point))
    assert pinpoly.split(*job, "out/", *flags)["rows"] == len(point)
    for overlap, ids in ("all", polygon), ("first", first[first >= 0]):
        pinpoly.stats(*job, "out.csv", *flags, "--keep-withheld", "--overlap", overlap)
        assert list(pd.read_csv("out.csv")["count"]) == list(np.bincount(ids, minlength=12))


def test_what_cannot_be_chosen_by(pinpoly):
    pinpoly.refuses(STOPS, TOWN_LAYER, "o.csv", "--z-min", 0, saying=["no height", "--z"])
    pinpoly.refuses(STOPS, TOWN_LAYER, "o.csv", "--only-class", 2, saying="no classification")
    pinpoly.refuses(TOWN, TOWN_LAYER, "o.laz", "--z-min-from", "kind", saying="not a height")
    pinpoly.refuses(TOWN, TOWN_LAYER, "o.laz", "--z-min", 2, "--z-max", 1, saying="above", status=2)
    assert warned(pinpoly.clip(TOWN, TOWN_LAYER, "o.laz", "--only-class", 77), "no point is chosen")
    Path("in.csv").write_text("x,y,elevation\n1,1,5\n1,1,\n")
    report = pinpoly.clip("in.csv", write_layer(box(0, 0, 2, 2)), "o.csv", "--z-min", 0)
    assert report["rows"] == 1
    assert warned(report, "1 point without a height")


def test_polygons_as_text(pinpoly):
    corners = 500_020, 5_700_030, 500_090.5, 5_700_110
    cloud, shape = laspy.read(TOWN), shapely.box(*corners)
    expected = inside(cloud.x, cloud.y, [shape]).sum()
    for flags in (
        ("-p", shape.wkt),
        ("-p", shape.wkt.lower().replace(" (", "(")),
        ("-p", "SRID=32631;" + shape.wkt),
        ("-p", json.dumps(box(*corners))),
        ("--bbox", ",".join(map(str, corners))),
    ):
        words = ("clip", TOWN, *flags, "-o", "o.laz", "--overwrite", "--strict", "--report", "-")
        assert json.loads(pinpoly.run(*words).stdout)["rows"] == expected


def test_text_in_degrees(pinpoly):
    feature = {"type": "Feature", "geometry": box(2, 51, 4, 52), "properties": {"name": "all"}}
    assert (
        pinpoly.classify(TOWN, json.dumps(feature), "o.csv", "--field", "name")["matched"] == 12e3
    )
    words = ("stats", TOWN, "--bbox", "-2,51,4,52", "--polygons-crs", "EPSG:4326", "-o", "-")
    assert pinpoly.run(*words).stdout == b"polygon_id,count\n0,12000\n"


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (("-p", "POLYGON ((0 0, 1 1"), "not whole WKT"),
        (("-p", "POLYGON ((0 0, 1 0, 1 1, 0 0)) POLYGON"), "not whole WKT"),
        (("-p", '{"type": "Polygon"'), "not GeoJSON"),
        (("-p", "POINT (1 2)"), "no polygons"),
        (("--bbox", "1,2,3"), "XMIN,YMIN,XMAX,YMAX"),
        (("--bbox", "3,0,1,1"), "XMIN,YMIN,XMAX,YMAX"),
        ((), "--polygons is required"),
    ],
)
def test_bad_text(pinpoly, flags, saying):
    done = pinpoly.run("clip", TOWN, *flags, "-o", "o.laz", status=None)
    assert done.returncode != 0
    assert saying in done.errors
