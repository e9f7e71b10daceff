"""GDAL's point layers, and every format to every other."""

import csv
import datetime as dt
import json
import os
import resource
from pathlib import Path

import geopandas
import laspy
import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely
from clouds import holders, random_cloud, two_polygons, written
from tables import ZONES, first_ids, places, trips, zones

from support import box, warned, write_layer

POINTS = places(300)
LAYERS = ["shp", "gpkg", "fgb", "geojson"]
FORMATS = ["csv", "parquet", "arrow", *LAYERS]


def stops():
    columns = {
        "name": [f'Zoë, "{i}"' if i % 5 else None for i in range(300)],
        "code": [f"{i:04}" for i in range(300)],
        "n": np.arange(300) * 2**33,
        "share": np.arange(300) / 8,
    }
    return geopandas.GeoDataFrame(columns, geometry=shapely.points(POINTS), crs=4326)


def save(frame, path):
    extension = path.split(".")[1]
    if extension == "csv":
        table = frame.drop(columns="geometry").assign(lon=frame.geometry.x, lat=frame.geometry.y)
        table.to_csv(path, index=False)
    elif extension in LAYERS:
        frame.to_file(path, **({"SPATIAL_INDEX": "NO"} if extension == "fgb" else {}))
    else:
        (frame.to_parquet if extension == "parquet" else frame.to_feather)(path)
    return path


def load(path):
    """Returns the attributes and the coordinates."""
    extension = path.split(".")[1]
    if extension in LAYERS:
        frame = geopandas.read_file(path)
        assert frame.crs == 4326
        return frame, shapely.get_coordinates(frame.geometry)
    if extension == "csv":
        frame = pandas.read_csv(path, dtype={"code": str}, float_precision="round_trip")
    else:
        read = (
            pq.ParquetFile(path).read if extension == "parquet" else pa.ipc.open_file(path).read_all
        )
        frame = read().to_pandas()
    if "lon" in frame:
        return frame, frame[["lon", "lat"]].to_numpy()
    column = frame["geom" if "geom" in frame else "geometry"]
    parse = shapely.from_wkt if extension == "csv" else shapely.from_wkb
    return frame, shapely.get_coordinates(parse(column))


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_every_format_to_every_other(pinpoly, source, target):
    pinpoly.classify(save(stops(), f"in.{source}"), zones(), f"out.{target}", "--field", "zone")
    out, coordinates = load(f"out.{target}")
    np.testing.assert_array_equal(coordinates, POINTS)
    for name in "name", "code", "n", "share":
        assert list(out[name].fillna("")) == list(stops()[name].fillna("")), name
    ids = [-1 if i is None else i for i in first_ids(POINTS)]
    assert list(out["polygon_id"].fillna(-1)) == ids
    assert list(out["zone"].fillna("")) == [["Noord", "Süd", ""][i] for i in ids]
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("target", ["parquet", "gpkg", "shp"])
def test_the_crs_and_heights_survive(pinpoly, target):
    frame = stops().to_crs(28992)
    frame.geometry = frame.geometry.force_3d(7.5)
    pinpoly.classify(save(frame, "in.fgb"), zones(), f"out.{target}", "--strict")
    out = (geopandas.read_parquet if target == "parquet" else geopandas.read_file)(f"out.{target}")
    assert out.crs == 28992
    assert list(out.geometry.to_wkb()) == list(frame.geometry.to_wkb())


def test_flatgeobuf_states_its_count_and_extent(pinpoly):
    pinpoly.classify(save(stops(), "in.csv"), zones(), "out.fgb")
    header = pyogrio.read_info("out.fgb")  # This reads no feature.
    assert header["features"] == len(POINTS)
    assert header["total_bounds"] == tuple(stops().total_bounds)


@pytest.mark.parametrize("target", ["shp.zip", "shz", "gpkg.zip", "mbtiles", "pmtiles"])
def test_formats_that_gdal_writes_through_temporary_files(pinpoly, target):
    pinpoly.classify(save(stops(), "in.csv"), zones(), f"out.{target}")
    assert set(geopandas.read_file(f"out.{target}")["code"]) == set(stops()["code"])
    assert [path.name for path in Path().glob("out*")] == [f"out.{target}"]


@pytest.mark.parametrize("target", ["ods", "xlsx", "pol"])
def test_a_format_that_holds_no_points(pinpoly, target):
    words = ("classify", save(stops(), "in.csv"), "-p", zones(), "-o", f"out.{target}")
    assert "GeoPackage." in pinpoly.run(*words, status=1 if target == "pol" else 2).errors
    assert not [*Path().glob("out*"), *Path().glob(".*")]


def test_a_layers_own_ids_and_times_survive(pinpoly):
    point = {"type": "Point", "coordinates": [4.1, 52.1]}
    times = ["2026-01-02T03:04:05+02:00", "2026-01-02T03:04:05.500Z"]
    rows = [
        {"type": "Feature", "id": 70 - i, "geometry": point, "properties": {"at": time}}
        for i, time in enumerate(times)
    ]
    Path("in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": rows}))
    pinpoly.classify("in.geojson", zones(), "out.geojson")
    out = json.loads(Path("out.geojson").read_text())["features"]
    assert [(f["properties"]["id"], f["properties"]["at"]) for f in out] == [
        (70, times[0]),
        (69, times[1]),
    ]
    stops().assign(fid=np.arange(300) * 3 + 5).to_file("in.gpkg")
    pinpoly.classify("in.gpkg", zones(), "out.gpkg")
    assert list(geopandas.read_file("out.gpkg", fid_as_index=True).index[:2]) == [5, 8]


def test_points_layer(pinpoly):
    stops().to_file("in.gpkg", layer="stops")
    stops()[:5].to_file("in.gpkg", layer="depots")
    pinpoly.refuses("in.gpkg", zones(), "out.csv", saying=["stops, depots", "--points-layer"])
    assert (
        pinpoly.classify("in.gpkg", zones(), "out.csv", "--points-layer", "depots")["points"] == 5
    )


def test_fields_keep_their_types_and_nulls(pinpoly):
    values = {
        "open": pa.array([True, None]),
        "floors": pa.array([3, None], pa.int16()),
        "people": pa.array([70_000, None], pa.int32()),
        "key": pa.array([2**60 + 1, None]),
        "share": pa.array([0.1, None], pa.float32()),
        "since": pa.array([dt.date(1999, 12, 31), None]),
        "seen": pa.array(
            [dt.datetime(2026, 1, 2, 3, tzinfo=dt.UTC), None], pa.timestamp("ms", "UTC")
        ),
        "name": pa.array(["", None]),
    }
    table = pa.table({**values, "geometry": [shapely.box(*zone).wkb for zone in ZONES]})
    options = {"geometry_name": "geometry", "geometry_type": "Polygon", "crs": "EPSG:4326"}
    pyogrio.write_arrow(table, "zones.gpkg", **options)
    pq.write_table(pa.table({"lon": [4.1, 4.9, 0], "lat": [52.1, 52.9, 0]}), "in.parquet")
    pinpoly.classify(
        "in.parquet", "zones.gpkg", "out.parquet", *(f"--field={name}" for name in values)
    )
    out = pq.ParquetFile("out.parquet").read()
    for name, array in values.items():
        assert (out[name].type, out[name].to_pylist()) == (array.type, [*array.to_pylist(), None])


@pytest.mark.parametrize(
    ("usual", "late", "kind"),
    [
        ("7", "8", pa.int64()),
        ("7", "8.5", pa.float64()),
        ("7", "007", pa.string()),
        ("7", "+7", pa.string()),
        ("7", "9" * 20, pa.string()),
        ("7.5", "8", pa.float64()),
        ("7.5", "n/a", pa.string()),
        ("7.5", str(2**53 + 1), pa.string()),
        (str(2**53 + 1), "0.5", pa.string()),
        ("", "8", pa.int64()),
    ],
)
@pytest.mark.parametrize("out", ["out.parquet", "out/", "-"])
def test_a_late_row_decides_a_columns_type(pinpoly, usual, late, kind, out):
    Path("in.csv").write_text("x,y,value\n" + f"1,2,{usual}\n" * 70_000 + f"3,4,{late}\n")
    done = pinpoly.run("convert", "in.csv", "-o", out, "--format", "parquet")
    column = pq.read_table(pa.BufferReader(done.stdout) if out == "-" else out)["value"]
    assert (column.type, len(column)) == (kind, 70_001)
    assert column[-1] == pa.scalar(late).cast(kind)


def test_text_gets_the_types_that_all_its_rows_allow(pinpoly):
    rows = "4,1;52,1;1;1;1;9007199254740993;;é\n" * 70_000 + "4,1;52,1;2;2,5;007;0,5;;\n"
    Path("in.csv").write_text("Stops\nlon;lat;a;b;c;d;e;a\n" + rows, "cp1252")
    assert warned(pinpoly.classify("in.csv", zones(), "out.parquet"), "lines above the table")
    out = pq.ParquetFile("out.parquet").read()
    assert list(out[-2:].to_pydict().values())[2:8] == [
        [1, 2],
        [1.0, 2.5],
        ["1", "007"],
        ["9007199254740993", "0,5"],
        [None, None],
        ["é", None],
    ]
    report = pinpoly.classify("-", zones(), "out.arrow", input=b"lon,lat,a\n4.1,52.1,1\n")
    assert warned(report, "written as text")
    assert report["matched"] == 1


@pytest.mark.parametrize("out", ["out.parquet", "out.arrow", "out.gpkg"])
@pytest.mark.parametrize("line", ["", "# paused", "// paused", "#3,,"])
def test_comments_that_are_left_out_are_said(pinpoly, out, line):
    Path("in.csv").write_text(f"id,lon,lat\n1,4.1,52.1\n#2,4.1,52.1\n{line}\n4,4.1,52.1\n")
    report = pinpoly.classify("in.csv", zones(), out)
    assert report["points"] == 3
    assert bool(warned(report, "are comments, and are left out")) == bool(line)


def test_what_text_cannot_hold_is_said(pinpoly):
    table = trips(POINTS).append_column("note", pa.array(["=cmd()", "", None] * 100))
    pq.write_table(table, "in.parquet")
    assert warned(pinpoly.classify("in.parquet", zones(), "out.tsv"), "written as JSON: stops")
    rows = list(csv.DictReader(Path("out.tsv").read_text().splitlines(), delimiter="\t"))
    assert json.loads(rows[1]["stops"]) == [{"at": 1, "tags": ["a", None]}]
    assert [row["note"] for row in rows[:2]] == ["'=cmd()", ""]
    report = pinpoly.classify(save(stops().to_crs(28992), "in.gpkg"), zones(), "out.csv")
    assert warned(report, "no place for the CRS, EPSG:28992")


def test_what_a_layer_cannot_hold_is_said(pinpoly):
    def parquet(**columns):
        pq.write_table(pa.table({"lon": [4.1], "lat": [52.1], **columns}), "in.parquet")
        return "in.parquet"

    names = [f"{letter}_rather_long_name" for letter in "abcde"]
    report = pinpoly.classify(parquet(**{name: [5] for name in names}), zones(), "short.shp")
    assert all(warned(report, name) for name in names)
    assert list(geopandas.read_file("short.shp")["a_rather_l"]) == [5]
    pinpoly.refuses(parquet(note=["a" * 300]), zones(), "out.shp", saying="cannot hold a value")
    wait = pa.array([1], pa.duration("s"))
    pinpoly.refuses(parquet(wait=wait), zones(), "out.gpkg", saying="cannot hold column 'wait'")
    pinpoly.refuses(parquet(), zones(), "out.gdb", saying="is a folder", status=2)
    pinpoly.refuses(parquet(), zones(), "out.xlsx", saying="no geometry", status=2)
    assert not list(Path().glob(".*"))


def test_a_shapefile_is_replaced_whole(pinpoly):
    pinpoly.classify(save(stops(), "in.gpkg"), zones(), "out.shp")
    Path("in.csv").write_text("x,y\n4.1,52.1\n")
    pinpoly.refuses("in.csv", zones(), "out.shp", saying="--overwrite")
    pinpoly.classify("in.csv", zones(), "out.shp")
    assert geopandas.read_file("out.shp").crs is None
    pinpoly.refuses("out.shp", zones(), "out.shp", "--overwrite", saying="also an input")


@pytest.mark.parametrize("target", FORMATS)
def test_no_room_for_the_output(pinpoly, target):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    source = save(stops(), "in.parquet")
    pinpoly.refuses(source, zones(), f"out.{target}", saying=f"out.{target}", preexec_fn=limit)
    assert sorted(os.listdir()) == ["in.parquet", "layer.geojson"]


@pytest.mark.parametrize("name", ["in.shp", "in.dbf", "in.gpkg", "in.fgb", "in.geojson"])
def test_a_layer_cut_short(pinpoly, name):
    source = save(stops(), name.replace("dbf", "shp"))
    os.truncate(name, os.path.getsize(name) * 3 // 4)
    pinpoly.refuses(source, zones(), "out.csv", saying=source)


@pytest.mark.parametrize("point_format", [0, 5, 6, 10])
def test_lidar_to_a_table(pinpoly, point_format):
    cloud = random_cloud(point_format, extra=[("normal", "3i2")])
    cloud.add_extra_dim(laspy.ExtraBytesParams("depth", "u2", scales=[0.5], offsets=[3]))
    report = pinpoly.classify(written(cloud, "in.las"), two_polygons(), "out.parquet")
    assert warned(report, "survey/7")
    out = geopandas.read_parquet("out.parquet")
    for name in [*cloud.point_format.standard_dimension_names, "depth"]:
        np.testing.assert_array_equal(out[name.lower()], cloud[name.lower()], name)
    np.testing.assert_array_equal(out["normal_3"], cloud.normal[:, 2])
    np.testing.assert_array_equal(shapely.get_coordinates(out.geometry, include_z=True), cloud.xyz)
    np.testing.assert_array_equal(out["polygon_id"].fillna(-1), holders(cloud))


@pytest.mark.parametrize("target", ["csv", "csv.gz", "parquet", "arrow", "fgb"])
def test_tuning_changes_no_byte(pinpoly, target):
    layer, outputs = write_layer(box(0, 0, 50, 50)), set()
    written(random_cloud(0, 70_000), "in.las")
    for flags in "", "--threads 5 --chunk-size 333 --memory 1M":
        pinpoly.classify("in.las", layer, f"out.{target}", *flags.split())
        outputs.add(Path(f"out.{target}").read_bytes())
    assert len(outputs) == 1
