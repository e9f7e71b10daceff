"""split holds exactly the pairs of classify --overlap all."""

import gzip
import os
import resource
from pathlib import Path
from urllib.parse import unquote

import geopandas
import laspy
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from clouds import records, written
from scenes import check_header, files_in, inside, layer, pairs, shapes, survey
from tables import holders, places, trips, zones

from support import STOPS, TOWN, TOWN_LAYER, warned


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("point_format", "kind"), [(1, "las"), (3, "laz"), (7, "laz")])
def test_lidar(pinpoly, seed, point_format, kind):
    cloud, polygons = survey(point_format, seed=seed), shapes(seed)
    points = written(cloud, f"in.{kind}")
    report = pinpoly.split(points, layer(polygons), "out/", "--memory", "40k", "--chunk-size", 300)
    point, polygon = pairs(cloud.x, cloud.y, polygons)
    assert set(files_in("out")) == {f"{i}.{kind}" for i in polygon}
    for i in set(polygon):
        own = records(check_header(f"out/{i}.{kind}"))
        assert np.array_equal(own, records(cloud)[point[polygon == i]])
    pinpoly.classify(points, layer(polygons), "pairs.parquet", "--overlap", "all")
    ids = pq.read_table("pairs.parquet")["polygon_id"].drop_null()
    assert (ids.to_pylist(), report["rows"]) == (list(polygon), len(polygon))


def test_a_point_goes_once_to_each_value(pinpoly):
    cloud, polygons = survey(1), shapes(1)
    kinds = [["wood", "field"][i % 2] for i in range(len(polygons))]
    pinpoly.split(written(cloud, "in.las"), layer(polygons, kind=kinds), "out/{kind}/all.laz")
    for first, kind in enumerate(["wood", "field"]):
        expected = records(cloud)[inside(cloud.x, cloud.y, polygons[first::2])]
        assert np.array_equal(records(laspy.read(f"out/{kind}/all.laz")), expected)


@pytest.mark.parametrize("kind", ["laz", "csv.gz", "parquet", "arrow"])
@pytest.mark.threaded
def test_memory_and_threads_change_no_byte(pinpoly, kind):
    points = written(survey(6, 150_000), "in.laz")
    if kind != "laz":
        pinpoly.clip(points, layer(shapes(1)), points := f"in.{kind}", "--invert")
    polygons = layer([shapely.box(-1, -1, 101, 101), *shapes(2, 4)])
    pinpoly.split(points, polygons, "a/")
    pinpoly.split(points, polygons, "b/", "--memory", "1M", "--threads", 3, "--chunk-size", 777)
    assert files_in("a") == files_in("b")
    if kind == "csv.gz":
        texts = [gzip.decompress(Path(path).read_bytes()) for path in ("a/0.csv.gz", points)]
        assert texts[0] == texts[1]


def test_tables_keep_their_columns(pinpoly):
    points = places(3000)
    table = trips(points)
    pq.write_table(table, "in.parquet", row_group_size=400)
    pinpoly.split("in.parquet", zones(), "out/{zone}.parquet", "--memory", "100k")
    for i, name in enumerate(["Noord", "Süd"]):
        expected = table.filter([i in holders(*point) for point in points])
        result = pq.read_table(f"out/{name}.parquet")
        assert result.schema == pq.read_schema("in.parquet")
        assert result.to_pandas().astype(str).equals(expected.to_pandas().astype(str))


def test_views_and_ordered_categories(pinpoly):
    sizes = pa.DictionaryArray.from_arrays(pa.array([1, 0], "int8"), ["small", "big"], ordered=True)
    columns = {"lon": [4.1, 4.9], "lat": [52.1, 52.9], "size": sizes}
    table = pa.table(columns | {"note": pa.array(["x" * 20, None], pa.string_view())})
    with pa.ipc.new_file("in.arrow", table.schema) as writer:
        writer.write_table(table)
    pinpoly.split("in.arrow", zones(), "out/")
    assert pa.ipc.open_file("out/0.arrow").read_all() == table.slice(0, 1)


@pytest.mark.parametrize("kind", ["gpkg", "shp", "geoparquet"])
def test_layers(pinpoly, kind):
    pinpoly.split(TOWN, TOWN_LAYER, f"out/{{kind}}.{kind}")
    read = geopandas.read_parquet if kind == "geoparquet" else geopandas.read_file
    cloud, town = laspy.read(TOWN), geopandas.read_file(TOWN_LAYER)
    for name, group in town.groupby("kind"):
        points, within = read(f"out/{name}.{kind}"), inside(cloud.x, cloud.y, group.geometry.values)
        assert points.crs.to_epsg() == 32631
        assert np.array_equal(shapely.get_coordinates(points.geometry, True), cloud.xyz[within])


def test_no_value_escapes_or_collides(pinpoly):
    names = ["../../up", "/root", "..", ".", "a/b", "a%2Fb", "a\\b", "x\ny", " c. ", "é" * 300]
    names += ["é" * 301, "Park", "park", None, "null", ""]
    boxes = [shapely.box(i, 0, i + 0.5, 1) for i in range(len(names))]
    Path("in.csv").write_text("x,y\n" + "".join(f"{i}.25,0.5\n" for i in range(len(names))))
    report = pinpoly.split("in.csv", layer(boxes, name=names), "deep/out/{name}.csv")
    assert os.listdir("deep") == ["out"]
    found = {
        int(text.split(b"\n")[1].split(b".")[0]): n for n, text in files_in("deep/out").items()
    }
    assert sorted(found) == list(range(len(names)))
    assert [unquote(found[i][:-4]) for i in range(9)] == names[:9]
    assert not any("/" in name or name.startswith(".") for name in found.values())
    assert (found[11], found[12], found[14]) == ("Park.csv", "park~2.csv", "null~2.csv")
    assert warned(report, "3 files get a number")


def test_values_that_run_together_stay_apart(pinpoly):
    polygons = layer([shapely.box(0, 0, 1, 1)] * 2, a=["1", "12"], b=["23", "3"])
    Path("in.csv").write_text("x,y\n0,0\n")
    pinpoly.split("in.csv", polygons, "out/{a}{b}.csv")
    assert set(files_in("out")) == {"123.csv", "123~2.csv"}


def test_polygons_without_points(pinpoly):
    Path("in.csv").write_text("lon,lat\n4.1,52.1\n")
    assert pinpoly.split("in.csv", zones(), "out/")["outputs"] == 1
    pinpoly.split("in.csv", zones(), "all/", "--keep-empty")
    assert files_in("all")["1.csv"] == b"lon,lat\n"
    Path("in.csv").write_text("lon,lat\n4.9,52.9\n")
    pinpoly.split("in.csv", zones(), "out/")  # The earlier run's points must not stay.
    assert files_in("out") == {"0.csv": b"lon,lat\n", "1.csv": b"lon,lat\n4.9,52.9\n"}


def test_refusals(pinpoly):
    job = {"verb": "split", "status": 2}
    pinpoly.refuses(STOPS, TOWN_LAYER, "out.csv", saying="names one", **job)
    pinpoly.refuses(STOPS, TOWN_LAYER, "o/{name.csv", saying="braces", **job)
    pinpoly.refuses(STOPS, TOWN_LAYER, "{nom}.csv", saying="no field 'nom'", verb="split")
    Path("road.csv").write_text("mine")
    pinpoly.refuses(STOPS, TOWN_LAYER, "{kind}.csv", saying="road.csv: it already", verb="split")


@pytest.mark.measures_resources
def test_100_000_outputs_with_256_open_files(pinpoly):
    column, row = np.divmod(np.arange(100_000), 400)
    cells = geopandas.GeoSeries(shapely.box(column, row, column + 0.9, row + 0.9), crs=32631)
    cells.to_file("cells.shp")
    order = np.random.default_rng(1).permutation(300_000) % 100_000
    rows = "".join(f"{column[i]}.5,{row[i]}.5\n" for i in order)
    Path("in.csv").write_text("x,y\n" + rows)

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    flags = ("--memory", "4M", "--threads", 8)
    report = pinpoly.split("in.csv", "cells.shp", "out/", *flags, preexec_fn=few_files)
    assert report["outputs"] == len(os.listdir("out")) == 100_000
    assert report["peak_memory"] < 400e6
    for i in range(0, 100_000, 97):
        assert Path(f"out/{i}.csv").read_text() == "x,y\n" + f"{column[i]}.5,{row[i]}.5\n" * 3
