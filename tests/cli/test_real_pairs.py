"""Real points against real polygons: the published count, and GEOS's answer for every point."""

from pathlib import Path

import geopandas
import laspy
import numpy as np
import pandas
import pyarrow.parquet as pq
import pytest
from clouds import first_holder
from pyproj import Transformer

from support import warned

YELLOW = ("nyc_yellow_2016.csv", "startLon", "startLat")
GREEN = ("nyc_green_2016.csv.gz", "pickupLongitude", "pickupLatitude")


def by_geos(x, y, crs, path):
    layer = geopandas.read_file(path, fid_as_index=True)
    if crs is not None:
        x, y = Transformer.from_crs(crs, layer.crs, always_xy=True).transform(x, y)
    found = first_holder(x, y, layer.geometry)
    return np.where(found < 0, -1, layer.index[found])


@pytest.mark.parametrize(
    ("table", "layer", "matched"),
    [
        (YELLOW, "nybb.shp", 4910),
        (YELLOW, "taxi_zones.shp", 4910),
        (YELLOW, "nyc_blocks_2010.shp.zip", 4615),
        (GREEN, "nybb.shp", 4991),
        (GREEN, "taxi_zones.shp", 4991),
        (GREEN, "nyc_blocks_2010.shp.zip", 3629),
        (("us_airports.csv", "longitude", "latitude"), "us_counties.shp.zip", 3340),
        (("earthquakes.csv", "Longitude", "Latitude"), "ne_50m_countries.gpkg", 4920),
    ],
)
def test_tables(pinpoly, data, table, layer, matched):
    name, x, y = table
    points, polygons = data / "points" / name, data / "polygons" / layer
    assert pinpoly.classify(points, polygons, "out.csv", "--x", x, "--y", y)["matched"] == matched
    rows = pandas.read_csv("out.csv", float_precision="round_trip")
    expected = by_geos(rows[x].to_numpy(), rows[y].to_numpy(), 4326, polygons)
    np.testing.assert_array_equal(rows.pop("polygon_id").fillna(-1), expected)
    assert rows.equals(pandas.read_csv(points, float_precision="round_trip"))
    # A pipe may be long, so for it the polygons are reprojected instead of the points.
    words = ("classify", "-", "-p", polygons, "-o", "-", "--x", x, "--y", y)
    assert pinpoly.run(*words, input=points.read_bytes()).stdout == Path("out.csv").read_bytes()


@pytest.mark.parametrize(
    ("cloud", "layer", "epsg", "matched"),
    [
        ("delft_ahn3_1.laz", "delft_bgt.gpkg", None, 239_597),
        ("delft_ahn3_2.laz", "delft_bgt.gpkg", None, 98_641),
        ("Megaplot.laz", "lake_polygons_UTM17.shp", None, 7038),
        ("autzen-dd.las", "autzen_attributes.shp", None, 86),
        ("autzen-thin-srs.las", "autzen_attributes.shp", 2994, 818),
        ("autzen.copc.laz", "autzen_attributes.shp", 2994, 89),
    ],
)
def test_lidar(pinpoly, data, cloud, layer, epsg, matched):
    points, polygons = data / "lidar" / cloud, data / "lidar" / layer
    flags = ["--points-crs", f"EPSG:{epsg}"] if epsg else []
    assert pinpoly.classify(points, polygons, cloud, *flags)["matched"] == matched
    out = laspy.read(cloud)
    expected = by_geos(np.array(out.x), np.array(out.y), epsg, polygons)
    np.testing.assert_array_equal(out.polygon_id, expected)


def test_a_wrong_crs_matches_nothing_and_says_so(pinpoly, data):
    lidar = data / "lidar"
    report = pinpoly.classify(lidar / "autzen.copc.laz", lidar / "autzen_attributes.shp", "out.laz")
    assert report["matched"] == 0
    assert warned(report, "CRS is wrong")


@pytest.mark.parametrize(
    ("name", "layer", "matched"),
    [
        ("nyc_taxi_pickups.parquet", "nybb.shp", 65_661),
        ("nyc_taxi_pickups.parquet", "taxi_zones.shp", 65_661),
        ("nyc_taxi_pickups.parquet", "nyc_blocks_2010.shp.zip", 62_628),
        ("ne_10m_places.shp.zip", "ne_50m_countries.gpkg", 7012),
        ("ne_cities_wkb.parquet", "ne_50m_countries.gpkg", 221),
        ("ne_cities_native.parquet", "ne_50m_countries.gpkg", 221),
    ],
)
def test_parquet_and_layers(pinpoly, data, name, layer, matched):
    points, polygons = data / "points" / name, data / "polygons" / layer
    assert pinpoly.classify(points, polygons, "out.parquet")["matched"] == matched
    if "taxi" in name:
        given, out = (pq.ParquetFile(path).read().to_pandas() for path in (points, "out.parquet"))
        x, y = given.pickup_longitude.to_numpy(), given.pickup_latitude.to_numpy()
    else:
        given = (geopandas.read_file if "shp" in name else geopandas.read_parquet)(points)
        out, x, y = geopandas.read_parquet("out.parquet"), given.geometry.x, given.geometry.y
    np.testing.assert_array_equal(out.pop("polygon_id").fillna(-1), by_geos(x, y, 4326, polygons))
    assert out.to_dict("list") == given.to_dict("list")


@pytest.mark.parametrize("encoding", ["wkb", "native"])
def test_empty_and_null_points(pinpoly, data, encoding):
    points = data / "points" / f"data-point-encoding_{encoding}.parquet"
    report = pinpoly.classify(points, data / "polygons/ne_110m_countries.parquet", "out.parquet")
    assert report["matched"] == 2
    assert warned(report, "2 rows without usable coordinates")
