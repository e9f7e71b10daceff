"""Polygon formats, shapes, rules and CRS."""

import csv
import math
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from clouds import first_holder
from pyproj import Transformer

from support import box, warned, write_layer

RING = shapely.box(0, 0, 9, 9) - shapely.box(3, 3, 6, 6)
PAIR = shapely.MultiPolygon([shapely.box(20, 0, 22, 2), shapely.box(30, 0, 32, 2)])


def write_points(points):
    Path("in.csv").write_text("x,y\n" + "".join(f"{float(x)!r},{float(y)!r}\n" for x, y in points))
    return "in.csv"


def ids(pinpoly, points, layer, *flags):
    pinpoly.report = pinpoly.classify(write_points(points), layer, "out.csv", *flags)
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    return [int(row["polygon_id"] or -1) for row in rows]


def write_wkt(*texts):
    Path("layer.csv").write_text("n,WKT\n" + "".join(f'{i},"{t}"\n' for i, t in enumerate(texts)))
    return "layer.csv"


def save(path, shapes, crs=32631, **options):
    frame = geopandas.GeoDataFrame({"n": range(len(shapes))}, geometry=shapes, crs=crs)
    frame.to_file(path, **options)
    return path


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.fgb", "a.shp.zip", "a.zip"])
def test_formats_with_holes_parts_and_heights(pinpoly, name):
    shapes = list(shapely.force_3d([RING, PAIR], 4))
    if name == "a.zip":
        save("a.shp", shapes)
        with zipfile.ZipFile(name, "w") as archive:
            for extension in "shp", "shx", "dbf", "prj":
                archive.write(f"a.{extension}", f"download/a.{extension}")
    else:
        save(name, shapes)
    points = [(1, 1), (4, 4), (3, 4), (21, 1), (25, 1), (31, 1)]
    assert ids(pinpoly, points, name, "--id", "n") == [0, -1, 0, 1, -1, 1]


@pytest.mark.parametrize("radius", [1, 100, 20_000])
def test_curves_are_within_a_millimetre(pinpoly, radius):
    r = radius
    layer = write_wkt(f"CURVEPOLYGON (CIRCULARSTRING ({r} 0,0 {r},-{r} 0,0 -{r},{r} 0))")
    angles = np.linspace(0, 2 * math.pi, 2000)
    for offset, expected in (-0.001, {1}), (0.001, {-1}):
        points = (r + offset) * np.stack([np.cos(angles), np.sin(angles)], 1)
        assert set(ids(pinpoly, points, layer)) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("inside", [0, 0, 1, 0]), ("outside", [-1, -1, -1, 0]), ("unique", [0, 1, -1, 0])],
)
def test_boundary(pinpoly, rule, expected):
    layer = write_layer(box(0, 0, 2, 2), box(2, 0, 4, 2))
    assert ids(pinpoly, [(0, 1), (2, 1), (4, 1), (1, 1)], layer, "--boundary", rule) == expected


@pytest.mark.parametrize(("rule", "expected"), [("first", 0), ("last", 2), ("smallest", 1)])
def test_overlap(pinpoly, rule, expected):
    layer = write_layer(box(0, 0, 5, 5), box(0, 0, 2, 2), box(0, 0, 9, 9))
    assert ids(pinpoly, [(1, 1), (8, 8)], layer, "--overlap", rule) == [expected, 2]


def test_layer_and_where(pinpoly):
    save("a.gpkg", [PAIR], layer="other")
    save("a.gpkg", [RING, RING], layer="rings")
    pinpoly.refuses(write_points([(1, 1)]), "a.gpkg", "out.csv", saying=["other, rings", "--layer"])
    assert ids(pinpoly, [(1, 1)], "a.gpkg", "--layer", "rings", "--where", "n > 0") == [2]


def test_invalid_polygons_are_used_and_others_skipped(pinpoly):
    layer = write_wkt("POINT (1 1)", "POLYGON ((0 0,4 4,4 0,0 4,0 0))", "POLYGON EMPTY", "")
    assert ids(pinpoly, [(1, 2), (2, 1), (3, 2)], layer) == [2, -1, 2]
    assert warned(pinpoly.report, "skipped 3 features")
    assert warned(pinpoly.report, "FID 2 (self-intersection)")


@pytest.mark.parametrize(
    ("points_crs", "polygons_crs", "shape"),
    [
        (32631, 4326, shapely.Polygon([(2, 50), (4, 50), (3.5, 52)])),
        (4326, 2263, shapely.Polygon([(9e5, 1e5), (1.1e6, 1.5e5), (1e6, 3e5)])),
        (28992, 4326, shapely.Polygon([(4, 52), (6, 51.5), (5, 53)])),
        (4326, 3413, shapely.box(-5e5, -5e5, 5e5, 6e5)),  # Around the pole.
        (4326, 32660, shapely.box(6e5, 1e6, 9.5e5, 2e6)),  # Across longitude 180.
    ],
)
def test_reprojection_holds_two_millimetres_from_an_edge(pinpoly, points_crs, polygons_crs, shape):
    step = 0.002 / 60_000 if polygons_crs == 4326 else 0.007 if polygons_crs == 2263 else 0.002
    outlines = [shape.buffer(d, join_style="mitre").exterior for d in (-step, step)]
    places = np.linspace(0, 1, 1500)
    near = shapely.get_coordinates([o.interpolate(places, normalized=True) for o in outlines])
    transformer = Transformer.from_crs(points_crs, polygons_crs, always_xy=True)
    x, y = transformer.transform(*near.T, direction="INVERSE")
    expected = first_holder(*transformer.transform(x, y), [shape])
    assert 0 < np.count_nonzero(expected) < len(expected)
    layer = save("a.shp", [shape], polygons_crs)
    found = ids(pinpoly, zip(x, y, strict=True), layer, "--points-crs", f"EPSG:{points_crs}")
    assert found == list(expected)


def test_a_missing_grid_is_named_and_nothing_is_fetched(pinpoly, monkeypatch):
    monkeypatch.setenv("PROJ_NETWORK", "ON")
    monkeypatch.setenv("PROJ_NETWORK_ENDPOINT", "http://127.0.0.1:9")
    layer = write_layer(box(5e5, 1e5, 6e5, 2e5), epsg=27700)
    assert ids(pinpoly, [(-0.1, 51.5)], layer, "--points-crs", "EPSG:4326") == [0]
    assert warned(pinpoly.report, "OSTN15")


def test_no_match_shows_both_extents_and_a_cause(pinpoly):
    assert ids(pinpoly, [(52, 4)], write_layer(box(3, 50, 5, 53))) == [-1]
    for text in "x 52 to 52", "x 3 to 5", "x and y swapped", "has no CRS":
        assert warned(pinpoly.report, text)


@pytest.mark.parametrize(
    ("flags", "saying", "status"),
    [
        ("--field nope", ["no field 'nope'", "fid, n"], 1),
        ("--id nope", "no field 'nope'", 1),
        ("--layer nope", "no layer 'nope'", 1),
        ("--where nope=1", "--where", 1),
        ("--where n=7", "no polygons", 1),
        ("--polygons-crs EPSG:1", "--polygons-crs", 2),
    ],
)
def test_unknown_names(pinpoly, flags, saying, status):
    files = write_points([(1, 1)]), save("a.shp", [RING]), "out.csv"
    pinpoly.refuses(*files, *flags.split(), saying=saying, status=status)


@pytest.mark.parametrize("name", ["a.shp", "a.shx", "a.dbf", "a.gpkg", "a.geojson", "a.fgb"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_layer_cut_short(pinpoly, name, share):
    layer = save(name.replace("shx", "shp").replace("dbf", "shp"), [RING] * 500)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(share * len(whole))])
    pinpoly.refuses(write_points([(1, 1)]), layer, "out.csv", "--field", "n", saying=layer)


def test_layers_without_polygons(pinpoly):
    points = write_points([(1, 1)])
    Path("notes.bin").write_bytes(b"\0\1\2" * 99)
    pinpoly.refuses(points, "missing.shp", "out.csv", saying="No such file")
    pinpoly.refuses(points, "notes.bin", "out.csv", saying="cannot open")
    pinpoly.refuses(points, write_layer(), "out.csv", saying="no polygons")
    pinpoly.refuses(points, save("a.shp", [shapely.Point(1, 1)]), "out.csv", saying="no polygons")


FIJI = (
    "POLYGON ((170 -20,-170 -20,-170 -10,170 -10,170 -20),"
    "(-178 -16,178 -16,178 -14,-178 -14,-178 -16))"
)
DEGREES = ("--polygons-crs", "EPSG:4326", "--points-crs", "EPSG:4326")


def test_a_polygon_across_longitude_180(pinpoly):
    points = [(175, -12), (-175, -12), (185, -12), (180, -12), (-180, -12), (179, -15), (0, -12)]
    layer = write_wkt(FIJI)
    assert ids(pinpoly, points, layer, *DEGREES) == [-1] * 6 + [1]
    assert warned(pinpoly.report, "180 seems to be crossed by 1 polygon")
    assert warned(pinpoly.report, "1 point with a longitude over 180")
    other = ("--with", f"sea={layer}", "--sea.crs", "EPSG:4326", "--filter", "sea.n = 0")
    ids(pinpoly, points, "POLYGON ((0 0,1 0,1 1,0 0))", *DEGREES, *other)
    assert warned(pinpoly.report, "map. --wrap-longitude takes")
    assert (
        ids(pinpoly, points, layer, *DEGREES, "--wrap-longitude", "--strict") == [1] * 5 + [-1] * 2
    )
    x, y = Transformer.from_crs(4326, 32760, always_xy=True).transform(
        *zip(*points[:6], strict=True)
    )
    flags = (*DEGREES[:3], "EPSG:32760", "--wrap-longitude")
    assert ids(pinpoly, zip(x, y, strict=True), layer, *flags) == [1] * 5 + [-1]


def test_wrapping_the_pole_the_whole_map_and_longitudes_to_360(pinpoly):
    cap = "POLYGON ((0 80,120 80,-120 80,0 80))"
    band = "POLYGON ((-180 0,180 0,180 5,-180 5,-180 0))"
    layer = write_wkt(cap, band, "POLYGON ((280 40,290 40,290 45,280 45,280 40))")
    points = [(-60, 85), (200, 85), (60, 75), (0, 2), (359, 2), (-75, 42), (285, 42), (75, 42)]
    assert ids(pinpoly, points, layer, *DEGREES, "--wrap-longitude") == [1, 1, -1, 2, 2, 3, 3, -1]


def test_a_world_layer_against_a_local_projection(pinpoly, data):
    countries = data / "polygons" / "ne_50m_countries.gpkg"
    dice = np.random.default_rng(1)
    x, y = dice.uniform(-2e5, 5e5, 3000), dice.uniform(2e5, 7e5, 3000)
    layer = geopandas.read_file(countries)
    degrees = Transformer.from_crs(28992, 4326, always_xy=True).transform(x, y)
    expected = first_holder(*degrees, layer.geometry)
    found = ids(pinpoly, zip(x, y, strict=True), countries, "--points-crs", "EPSG:28992")
    assert found == list(np.where(expected < 0, -1, expected + 1))
    assert not warned(pinpoly.report, "longitude 180")


def test_points_of_the_whole_world_against_a_local_projection(pinpoly):
    layer = write_layer(box(4e5, 5.7e6, 6e5, 5.8e6))
    world = [(lon, lat) for lon in range(-180, 181, 3) for lat in range(-88, 90, 4)]
    found = ids(pinpoly, world, layer, "--points-crs", "EPSG:4326")
    assert [point for point, i in zip(world, found, strict=True) if i == 0] == [(3, 52)]


def test_whether_swapping_would_help_is_tested_across_systems(pinpoly):
    layer = write_layer(box(4e5, 5.7e6, 6e5, 5.8e6))
    for point, text in ((52, 3), "swapped, 1 of a sample of 1"), ((40, 3), "would not help"):
        assert ids(pinpoly, [point], layer, "--points-crs", "EPSG:4326") == [-1]
        assert warned(pinpoly.report, text)
