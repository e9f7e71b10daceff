"""Units, datums and local CRSs, in every way that LAS and GeoTIFF state them."""

import json
import struct
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
from lands import read_raster, save_raster, solve

from support import box, warned, write_layer

METRES = {9001: 1, 9002: 0.3048, 9003: 1200 / 3937}
NAVD88 = {9001: 5703, 9002: 8228, 9003: 6360}
BAND_UNITS = {9001: "m", 9002: "ft", 9003: "US survey foot"}
CORNER = np.array([500_000, 5_000_000])
EVERYWHERE = "POLYGON((0 0,1e8 0,1e8 1e8,0 1e8,0 0))"


def key_directory(keys):
    rows = [(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in sorted(keys.items()))]
    return b"".join(struct.pack("<4H", *row) for row in rows)


def keys_for(way, unit):
    """Returns the keys, and the unit of X and Y."""
    keys = {1024: 1, 3072: 26910}
    return {
        "vertical code": (keys | {4096: NAVD88[unit]}, 9001),
        "code and unit key": (keys | {4096: 5703, 4099: unit}, 9001),
        "unit key alone": (keys | {4099: unit}, 9001),
        "user-defined vertical": (keys | {4096: 32767, 4099: unit}, 9001),
        "horizontal unit key": (keys | {3076: unit}, unit),
        "both unit keys": (keys | {3076: 9003, 4096: 5703, 4099: unit}, 9003),
    }[way]


def wkt_for(way, unit):
    crs = pyproj.CRS(f"EPSG:26910+{NAVD88[unit]}")
    if way != "WKT with a wrong code":
        return crs.to_wkt(way)
    return crs.to_wkt("WKT1_GDAL").replace(str(NAVD88[unit]), "5703")


KEY_WAYS = ["vertical code", "code and unit key", "unit key alone", "user-defined vertical"]
KEY_WAYS += ["horizontal unit key", "both unit keys"]
WKT_WAYS = ["WKT1_GDAL", "WKT1_ESRI", "WKT2_2019", "WKT with a wrong code"]


def save_tile(path, xyz, record=None, keys=None):
    header = laspy.LasHeader(point_format=1, version="1.4")
    header.scales, header.offsets = np.full(3, 1e-4), np.floor(np.min(xyz, axis=1))
    if keys:
        header.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", key_directory(keys)))
    if record:
        header.vlrs.append(laspy.VLR("LASF_Projection", 2112, "", record.encode() + b"\0"))
        header.global_encoding.wkt = True
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = xyz
    cloud.classification[:] = 2
    cloud.write(path)
    return path


def save_cloud_as(way, unit, x, y, z):
    keys, across = keys_for(way, unit) if way in KEY_WAYS else (None, 9001)
    xyz = [(x + CORNER[0]) / METRES[across], (y + CORNER[1]) / METRES[across], z / METRES[unit]]
    return save_tile("in.las", xyz, None if keys else wkt_for(way, unit), keys)


def save_terrain_as(way, unit, cells):
    cells = cells / METRES[unit]
    if way == "band":
        save_raster("plain.tif", cells, kind="Float64", crs="EPSG:26910", corner=CORNER)
        Path("plain.tif.aux.xml").write_text(
            f'<PAMDataset><PAMRasterBand band="1"><UnitType>{BAND_UNITS[unit]}</UnitType>'
            "</PAMRasterBand></PAMDataset>"
        )
        return "plain.tif"
    keys, across = keys_for(way, unit)
    side, (left, bottom) = 1 / METRES[across], CORNER / METRES[across]
    data = [
        (273, 4, cells.astype("<f8").tobytes()),
        (33550, 12, struct.pack("<3d", side, side, 0)),
        (33922, 12, struct.pack("<6d", 0, 0, 0, left, bottom + side * len(cells), 0)),
        (34735, 3, key_directory(keys | {1025: 1})),
    ]
    plain = {256: cells.shape[1], 257: len(cells), 258: 64, 262: 1, 279: cells.nbytes, 339: 3}
    tags, body = [(tag, 4 if tag == 279 else 3, 1, value) for tag, value in plain.items()], b""
    for tag, kind, raw in data:
        tags.append((tag, kind, {4: 1, 12: len(raw) // 8, 3: len(raw) // 2}[kind], 8 + len(body)))
        body += raw
    entries = b"".join(struct.pack("<2H2I", *tag) for tag in sorted(tags))
    head = b"II*\0" + struct.pack("<I", 8 + len(body))
    Path("dtm.tif").write_bytes(head + body + struct.pack("<H", len(tags)) + entries + bytes(4))
    return "dtm.tif"


@pytest.mark.parametrize("seed", range(30))
def test_every_way_to_state_a_unit_chooses_the_same_points(pinpoly, seed):
    """The seeds run through each way and unit of the cloud, and of the terrain."""
    random = np.random.default_rng(seed)
    units = list(METRES)
    cloud_way, cloud_unit = (KEY_WAYS + WKT_WAYS)[seed % 10], units[seed % 3]
    terrain_way, terrain_unit = [*KEY_WAYS, "band"][seed % 7], units[(seed + seed // 21 + 1) % 3]
    x, y = random.uniform(1, 19, (2, 200))
    above = random.choice([0.5, 1.999, 2.001, 9], 200)
    columns, rows = np.meshgrid(np.arange(20) + 0.5, 19.5 - np.arange(20))
    # At this height the two feet differ by 6 mm.
    cloud = save_cloud_as(cloud_way, cloud_unit, x, y, 3000 + x / 2 + y / 4 + above)
    terrain = save_terrain_as(terrain_way, terrain_unit, 3000 + columns / 2 + rows / 4)
    flags = ("--terrain", terrain, "--z-min", 2 / METRES[cloud_unit])
    pinpoly.classify(cloud, EVERYWHERE, "out.csv", *flags)
    found = pd.read_csv("out.csv")
    assert list(found.polygon_id.notna()) == list(above > 2)
    assert np.allclose(found.hag * METRES[cloud_unit], above, atol=3e-4)


@pytest.mark.parametrize("way", ["code and unit key", "unit key alone", "both unit keys"])
def test_a_terrain_keeps_the_unit_of_its_points(pinpoly, way):
    x, y = np.random.default_rng(1).uniform(0, 20, (2, 4000))
    cloud = save_cloud_as(way, 9003, x, y, x * 0 + 100)
    assert "z: US survey foot" in pinpoly.run("info", cloud).stdout.decode()
    solve(pinpoly, "terrain", cloud, "own.tif")
    assert "z: US survey foot" in pinpoly.run("info", "own.tif").stdout.decode()
    pinpoly.classify(cloud, EVERYWHERE, "out.csv", "--terrain", "own.tif")
    assert np.abs(pd.read_csv("out.csv").hag).max() < 0.001


@pytest.mark.parametrize("kind", ["fgb", "gpkg", "shp", "parquet"])
def test_an_output_claims_no_code_whose_unit_it_lacks(pinpoly, kind):
    cloud = save_cloud_as("horizontal unit key", 9003, *np.full((3, 1), 0.5))
    pinpoly.clip(cloud, EVERYWHERE, f"out.{kind}")
    point = pyogrio.read_dataframe(f"out.{kind}").to_crs(26910).geometry[0]
    assert (point.x, point.y) == pytest.approx(CORNER + 0.5, abs=1e-3)


def test_tiles_in_two_units_are_not_mixed_silently(pinpoly):
    for unit in 9001, 9003:
        save_tile(f"{unit}.las", np.ones((3, 1)), keys=keys_for("code and unit key", unit)[0])
    tiles = ["9001.las", "9003.las"]
    assert warned(pinpoly.stats(tiles, EVERYWHERE, "o.csv", "--value", "z"), "US survey foot")
    pinpoly.refuses(tiles, EVERYWHERE, "o.las", verb="clip", saying="cannot be merged")


def test_another_vertical_datum_is_named(pinpoly):
    cloud = save_cloud_as("vertical code", 9001, *np.full((3, 1), 0.5))
    save_raster("dtm.tif", np.zeros((2, 2)), crs="EPSG:26910+3855", corner=CORNER)
    assert warned(pinpoly.classify(cloud, EVERYWHERE, "o.csv", "--terrain", "dtm.tif"), "EGM2008")


@pytest.mark.parametrize("mark", [-9999, -32767, -3.4028234663852886e38])
def test_an_undeclared_no_data_value(pinpoly, mark):
    cloud = save_cloud_as("vertical code", 9001, np.array([1.5, 5.5]), np.ones(2), np.full(2, 40))
    cells = np.where(np.arange(8) > 3, mark, 30.0) * np.ones((4, 1))
    save_raster("dtm.tif", cells, "-a_nodata", "none", crs="EPSG:26910", corner=CORNER)
    assert warned(pinpoly.classify(cloud, EVERYWHERE, "o.csv", "--terrain", "dtm.tif"), "no data")
    assert list(pd.read_csv("o.csv").hag.fillna(-1)) == [10, -1]
    solve(pinpoly, "terrain", "dtm.tif", "filled.tif", "--extend")
    assert np.allclose(read_raster("filled.tif"), 30, atol=0.01)


@pytest.mark.parametrize("towgs84", [False, True])
@pytest.mark.parametrize("far", [[], [box(144, 13, 145, 14)]], ids=["near", "wide"])
def test_a_missing_grid_where_the_points_lie_in_an_empty_environment(pinpoly, far, towgs84):
    crs = "EPSG:26710"
    if towgs84:
        crs = pyproj.CRS(crs).to_wkt("WKT1_GDAL")
        crs = crs.replace(
            'AUTHORITY["EPSG","6267"]', 'TOWGS84[-8,160,176,0,0,0,0],AUTHORITY["EPSG","6267"]'
        )
    lon, lat = pyproj.Transformer.from_crs(crs, 4269, always_xy=True).transform(550_000, 4_180_000)
    Path("in.csv").write_text("x,y\n550000,4180000\n")
    layer = write_layer(box(lon - 1e-4, lat - 1e-4, lon + 1e-4, lat + 1e-4), *far, epsg=4269)
    report = pinpoly.stats("in.csv", layer, "out.csv", "--points-crs", crs, env={})
    assert report["matched"] == 1
    assert warned(report, "us_noaa_")
    assert warned(report, " m from") or warned(report, " m or more")


@pytest.mark.parametrize(
    ("record", "saying"),
    [
        ('LOCAL_CS["Site grid",UNIT["metre",1]]', "local CRS, 'Site grid'"),
        ("PROJCS[", "cannot be read"),
    ],
)
def test_a_crs_that_cannot_be_used_is_not_called_missing(pinpoly, record, saying):
    save_tile("in.las", np.ones((3, 1)), record)
    report = pinpoly.stats("in.las", write_layer(box(0, 0, 2, 2)), "out.csv")
    assert (warned(report, saying), warned(report, "no CRS")) == (True, False)
    assert saying in pinpoly.run("info", "in.las").stdout.decode()


def test_no_library_writes_to_standard_error(pinpoly):
    save_tile(
        "in.las", np.ones((3, 1)), keys={1024: 1, 2048: 4269, 3072: 32767, 3074: 16010, 3076: 2}
    )
    done = pinpoly.run("stats", "in.las", "-p", EVERYWHERE, "-o", "-", "--log-format", "json")
    messages = [json.loads(line)["message"] for line in done.errors.splitlines()]
    assert any("in.las: its GeoTIFF unit key 3076" in message for message in messages)
