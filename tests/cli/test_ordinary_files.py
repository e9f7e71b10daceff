"""Files as people have them give the right points, or a message that names the cause."""

import gzip
import json
import math
import os
import subprocess
import zipfile
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from clouds import pieces_of, random_cloud, two_polygons, write_variable_chunks

from support import box, patch, warned, write_layer

WEST, EAST = shapely.box(4, 50, 5, 51), shapely.box(5.1, 50, 6, 51)
POINTS = "id,lon,lat\n1,4.5,50.5\n2,5.5,50.5\n3,7.5,50.5\n"


@pytest.fixture(autouse=True)
def scene(pinpoly):
    Path("points.csv").write_text(POINTS)
    zones().to_file("zones.geojson")


def zones(names=("west", "east")):
    return gpd.GeoDataFrame({"name": names}, geometry=[WEST, EAST], crs=4326)


def column(name="polygon_id"):
    return [value or None for value in pd.read_csv("out.csv", dtype=str).fillna("")[name]]


def names(pinpoly, polygons, *flags, **options):
    pinpoly.classify("points.csv", polygons, "out.csv", "--field", "name", *flags, **options)
    return [value and value.lower() for value in pd.read_csv("out.csv").fillna("").iloc[:, -1]]


def ids(pinpoly, points, *flags):
    pinpoly.classify(points, "zones.geojson", "out.csv", *flags)
    return column()


def test_a_text_file_that_shrinks(pinpoly):
    Path("in.csv").write_text("x,y\n" + "1.25,2.25\n" * 4_000_000)
    words = [
        pinpoly.program,
        "classify",
        "in.csv",
        "--bbox",
        "0,0,9,9",
        "-o",
        "-",
        "--threads",
        "1",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1000)
        os.truncate("in.csv", 30_000_004)
        errors = process.communicate()[1]
    assert (process.returncode, b"shrank" in errors) == (1, True)


def test_standard_input_may_be_the_rest_of_a_file(pinpoly):
    Path("in.csv").write_text("already read\n" + POINTS)
    with open("in.csv", "rb", buffering=0) as file:
        file.seek(13)
        assert pinpoly.classify("-", "zones.geojson", "out.csv", stdin=file)["points"] == 3


def test_stray_quotes(pinpoly):
    def write(first, last):
        Path("in.csv").write_text(f"lon,lat,note\n4.5,50.5,{first}\n4.6,50.5,b\n5.5,50.5,{last}\n")

    write('"open', '"other" text')
    pinpoly.refuses("in.csv", "zones.geojson", "out.csv", saying=["line 2", "quote"])
    write('"open', 'a 5"')
    assert warned(pinpoly.stats("in.csv", "zones.geojson", "o.csv"), "line 2: a quoted value spans")
    write('"two\nlines, and a comma"', "c")
    assert pinpoly.stats("in.csv", "zones.geojson", "o.csv", "--strict")["points"] == 3


def test_a_dbf_with_fewer_rows_than_its_shp(pinpoly):
    points = gpd.GeoDataFrame({"n": range(30)}, geometry=[WEST.centroid] * 30, crs=4326)
    points.to_file("in.shp")
    points[:10].to_file("short.shp")
    os.replace("short.dbf", "in.dbf")
    assert warned(pinpoly.classify("in.shp", "zones.geojson", "out.csv"), "Inconsistent record")


@pytest.mark.parametrize("kind", ["geojson", "geojsonl"])
def test_a_feature_that_gdal_drops(pinpoly, kind):
    layer = json.loads(Path("zones.geojson").read_text())
    layer["features"] = [
        *layer["features"],
        layer["features"][0] | {"type": "feature" if kind == "geojson" else "Place"},
    ]
    lines = "".join(json.dumps(feature) + "\n" for feature in layer["features"])
    Path(f"odd.{kind}").write_text(json.dumps(layer) if kind == "geojson" else lines)
    report = pinpoly.classify("points.csv", f"odd.{kind}", "out.csv")
    assert warned(report, "leaves out 1 of its 3 features; feature 3")


@pytest.mark.parametrize(
    ("save", "saying"),
    [
        (lambda text: "\ufeff" + text, None),
        (lambda text: text.replace("\n", "\r\n"), None),
        (lambda text: json.dumps(json.loads(text), indent="\t", sort_keys=True), None),
        (lambda text: text.replace("4.0", "4e0") + "\n\n", None),
        (lambda text: "// exported today\n" + text, "no comments"),
        (lambda text: f"```json\n{text}```\n", "code fences"),
        (lambda text: text.replace("4.0", '"4.0"'), "without quotes"),
        (lambda text: text.replace("4.0", "NaN"), "no position"),
        (lambda text: "", "empty"),
    ],
)
def test_geojson_as_people_save_it(pinpoly, save, saying):
    Path("saved.geojson").write_text(save(Path("zones.geojson").read_text()), newline="")
    if saying:
        pinpoly.refuses("points.csv", "saved.geojson", "out.csv", saying=saying)
    else:
        assert names(pinpoly, "saved.geojson") == ["west", "east", ""]


PTX = (
    "2\n2\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n9 9 9 1\n" + "1.5 1.5 1 0.5\n" * 4
)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ('{"lon": 4.5, "lat": 50.5}\n{"lon": 5.5, "lat": 50.5}\n', "JSON Lines"),
        ('[\n {"lon": 4.5, "lat": 50.5}\n]\n', "JSON"),
        (PTX, "PTX"),
        ("2\n4.5 50.5 1.5 -700 1 2 3\n9.5 50.5 1.5 -700 1 2 3\n", "PTS"),
        ("id,lon,lat\n1,4 30 00 E,50 30 00 N\n", "minutes and seconds"),
        ("id,lon,lat\n1,4°30'00\"E,50°30'00\"N\n", "minutes and seconds"),
        ("id;lon;lat\n1;4°30,5′;50°30,5′\n", "minutes and seconds"),  # noqa: RUF001
        ("lon,lat\n4:30:00,50:30:00\n", "minutes and seconds"),
        ('id,x,y\n1,"155,000.50","463,000.25"\n', "thousands"),
        ("x;y\n155.000,50;463.000,25\n", "thousands"),
        ("x;y\n155 000,50;463 000,25\n", "thousands"),
        ("x;y\n2'600'000.5;1'200'000.5\n", "thousands"),
    ],
)
def test_text_that_is_refused_by_its_cause(pinpoly, text, saying):
    Path("in.txt").write_text(text)
    pinpoly.refuses("in.txt", "zones.geojson", "out.txt", verb="clip", saying=saying)


@pytest.mark.parametrize(
    ("columns", "saying"),
    [
        ({"lon": ["4.5", "4°30'"], "lat": ["50.5", "50°30'"]}, "minutes and seconds"),
        ({"x": ["950.5", "1,050.5"], "y": ["1.5", "1.5"]}, "thousands"),
        ({"wkt": ["POINT (4.5 50.5)", "MULTIPOINT (4.5 50.5, 5.5 50.5)"]}, "multipoints"),
        ({"lon": [45_000_000], "lat": [505_000_000]}, "times 10^7"),
        ({"lon": [4_500_000], "lat": [50_500_000]}, "times 10^6"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_warnings_give_the_cause(pinpoly, columns, saying, kind):
    getattr(pd.DataFrame(columns), f"to_{kind}")(f"in.{kind}", index=False)
    assert warned(pinpoly.stats(f"in.{kind}", "zones.geojson", "out.csv"), saying)


@pytest.mark.parametrize("flags", ["", "--geometry at", "--x at.lon --y at.lat"])
def test_coordinates_within_a_struct(pinpoly, flags):
    pq.write_table(pa.table({"at": [{"lon": 4.5, "lat": 50.5}]}), "in.parquet")
    pinpoly.refuses("in.parquet", "zones.geojson", "o.csv", *flags.split(), saying="Flatten")


def test_laz_with_a_chunk_size_of_zero(pinpoly):
    write_variable_chunks("in.laz", 6, pieces_of(random_cloud(6, 100), [30, 70]))
    patch("in.laz", 375 + 54 + 12, "I", 0)
    assert pinpoly.classify("in.laz", two_polygons(), "out.laz")["points"] == 100


@pytest.mark.parametrize("kind", ["geojson", "shp", "gpkg"])
def test_closed_lines_are_polygons(pinpoly, kind):
    zones().set_geometry(zones().boundary).to_file(f"lines.{kind}")
    assert names(pinpoly, f"lines.{kind}") == ["west", "east", ""]


def test_a_drawing_with_arcs(pinpoly):
    corners = "".join(f"10\n{x}\n20\n0\n42\n1\n" for x in (-500, 500))
    entity = f"0\nLWPOLYLINE\n8\n0\n90\n2\n70\n1\n{corners}"
    Path("round.dxf").write_text(f"0\nSECTION\n2\nENTITIES\n{entity}0\nENDSEC\n0\nEOF\n")
    rim = [
        (r * math.cos(a / 7), r * math.sin(a / 7)) for r in (499.999, 500.001) for a in range(44)
    ]
    pd.DataFrame(rim, columns=["x", "y"]).to_csv("rim.csv", index=False)
    pinpoly.classify("rim.csv", "round.dxf", "out.csv")
    assert column() == ["0"] * 44 + [None] * 44


def test_the_folders_of_kml_are_one_layer(pinpoly):
    def folder(name, shape):
        ring = " ".join(f"{x},{y}" for x, y in shape.exterior.coords)
        ring = f"<LinearRing><coordinates>{ring}</coordinates></LinearRing>"
        polygon = f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>"
        mark = f"<Placemark><name>{name}</name>{polygon}</Placemark>"
        return f"<Folder><name>Farm</name>{mark}</Folder>"

    body = folder("west", WEST) + folder("east", EAST)
    Path("farms.kml").write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'
    )
    assert names(pinpoly, "farms.kml") == ["west", "east", ""]
    assert column() == ["1", "2", None]


def test_a_gpx_track(pinpoly):
    fixes = "".join(f'<trkpt lat="50.5" lon="{lon}"/>' for lon in (4.5, 5.5, 7.5))
    Path("ride.gpx").write_text(f'<gpx version="1.1"><trk><trkseg>{fixes}</trkseg></trk></gpx>')
    assert ids(pinpoly, "ride.gpx") == ["0", "1", None]


@pytest.mark.parametrize(
    ("titles", "flags"), [(0, ""), (0, "--header"), (2, ""), (2, "--skip-lines 2")]
)
def test_the_header_of_a_sheet(pinpoly, titles, flags):
    """The cells are text, so GDAL finds no header."""
    rows = ["Stops,,", ",,"][:titles] + POINTS.splitlines()
    Path("cells.csv").write_text("\n".join(rows) + "\n")
    subprocess.run(["ogr2ogr", "in.xlsx", "cells.csv", "-oo", "HEADERS=NO"], check=True)
    with zipfile.ZipFile("in.xlsx") as book:
        assert b"field_1" in book.read("xl/sharedStrings.xml")
    flags = flags.replace("--skip-lines 2", "--skip-lines 3").replace(
        "--header", "--header --skip-lines 1"
    )
    assert ids(pinpoly, "in.xlsx", *flags.split()) == ["0", "1", None]
    assert column("id") == ["1", "2", "3"]


@pytest.mark.parametrize("form", ["wkt", "hex", "ewkt", "geojson", "parquet"])
def test_polygons_in_a_plain_column(pinpoly, form):
    spell = {
        "wkt": shapely.to_wkt,
        "hex": lambda shape: shapely.to_wkb(shape, hex=True),
        "ewkt": lambda shape: f"SRID=4326;{shape.wkt}",
        "geojson": shapely.to_geojson,
        "parquet": shapely.to_wkb,
    }[form]
    table = pd.DataFrame({"name": ["west", "east"], "outline": [spell(WEST), spell(EAST)]})
    path = "plain.parquet" if form == "parquet" else "plain.csv"
    table.to_parquet(path) if form == "parquet" else table.to_csv(path, index=False)
    pinpoly.refuses("points.csv", path, "out.csv", saying="--polygons-geometry 'outline'")
    assert names(pinpoly, path, "--polygons-geometry", "outline") == ["west", "east", ""]


def test_the_code_page_of_a_shapefile(pinpoly):
    zones(["Запад", "Восток"]).to_file("zones.shp", encoding="cp1251")
    Path("zones.cpg").unlink()
    assert names(pinpoly, "zones.shp", "--polygons-encoding", "CP1251") == ["запад", "восток", ""]
    report = pinpoly.classify("points.csv", "zones.shp", "out.csv", "--field", "name")
    assert warned(report, "--polygons-encoding")
    Path("zones.shx").unlink()
    pinpoly.refuses("points.csv", "zones.shp", "o.csv", saying="its .shx file is missing")


@pytest.mark.parametrize("kind", ["gpkg", "fgb", "geojson", "shp.zip"])
def test_polygons_from_a_pipe_or_compressed(pinpoly, kind):
    zones().to_file(f"zones.{kind}")
    raw = Path(f"zones.{kind}").read_bytes()
    assert names(pinpoly, "/dev/stdin", input=raw) == ["west", "east", ""]
    Path(f"zones.{kind}.gz").write_bytes(gzip.compress(raw))
    assert names(pinpoly, f"zones.{kind}.gz") == ["west", "east", ""]


def test_an_empty_shard_gives_no_warning(pinpoly):
    shards = [
        pinpoly.stats("points.csv", "zones.geojson", "o.totals", "--shard", f"{i}/2", "--strict")
        for i in (0, 1)
    ]
    assert sorted(report["points"] for report in shards) == [0, 3]


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
@pytest.mark.parametrize("path", ["parts", "parts/0.parquet"])
def test_where_keeps_the_ids(pinpoly, path, encoding):
    Path("parts").mkdir()
    for i in 0, 1:
        zones([f"a{i}", f"b{i}"]).to_parquet(f"parts/{i}.parquet", geometry_encoding=encoding)
    assert names(pinpoly, path, "--where", "name <> 'a0'")[1:] == ["b0", ""]
    assert column() == ["2" if path == "parts" else None, "1", None]


def test_spherical_edges_say_how_far_off_the_plane_is(pinpoly):
    geo = {"encoding": "WKB", "geometry_types": [], "edges": "spherical"}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": geo}}
    table = pa.table(
        {"geometry": [shapely.box(-60, 40, 60, 50).wkb]}, metadata={"geo": json.dumps(geo)}
    )
    pq.write_table(table, "round.parquet")
    report = pinpoly.classify("points.csv", "round.parquet", "out.csv")
    # The edge at 40 degrees north reaches atan(tan 40 / cos 60) = 59.21, some 2,140 km away.
    assert warned(report, "spherical")
    assert warned(report, "off by up to 2,1")


@pytest.mark.parametrize(
    "source",
    [
        "PG:host=/nowhere dbname=x password=hunter2",
        "PG:host=/nowhere password = 'a hunter2' dbname=x",
        "postgresql://ann:hunter2@%2Fnowhere/x",
        "postgresql:///x?host=/nowhere&password=hunter2",
        "MySQL:x,user=ann,password=hunter2",
        "MSSQL:server=x;UID=ann;PWD={a;hunter2};x=1",
        "ODBC:ann/hunter2@x",
    ],
)
def test_no_secret_is_shown_or_stored(pinpoly, source):
    """Nothing connects: these drivers are turned off."""
    env = {**os.environ, "OGR_SKIP": "PostgreSQL,MySQL,MSSQLSpatial,ODBC", "GDAL_SKIP": "HTTP"}
    flags = ("-o", "out/", "-v", "--resume", "--report", "r.json", "--trace", "t.json")
    shown = pinpoly.run("classify", "points.csv", "-p", source, *flags, status=1, env=env).errors
    words = ("classify", "points.csv", source, "-p", "zones.geojson", *flags)
    shown += pinpoly.run(*words, status=None, env=env).errors
    assert "***" in shown
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert "hunter2" not in shown + stored.decode()


def test_a_partition_named_token_is_no_secret(pinpoly):
    Path("token=7").mkdir()
    layer = write_layer(box(0, 0, 9, 90), epsg=4326)
    assert pinpoly.classify("points.csv", layer, "token=7/out.csv")["output"] == "token=7/out.csv"
