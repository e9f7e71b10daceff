"""--nearest and --buffer, against GEOS in the plane and PROJ's geodesics on the ellipsoid."""

from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from clouds import written
from scenes import layer, shapes, survey

from support import TOWN, TOWN_LAYER, warned

FOOT = 1200 / 3937
GEOD = pyproj.Geod(ellps="WGS84")


def write_points(x, y, names="x,y"):
    np.savetxt("in.csv", np.c_[x, y], "%.17g", ",", header=names, comments="")
    return "in.csv"


def nearest(distances, reach):
    """From each point's distance to each polygon."""
    least = distances.min(1)
    return np.where(least <= reach, distances.argmin(1), -1), np.where(
        least <= reach, least, np.nan
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("epsg", "unit"), [(32631, 1), (2263, FOOT)])
@pytest.mark.parametrize(
    ("given", "made"),
    [("las", "las"), ("laz", "laz"), ("laz", "csv"), ("csv", "csv"), ("parquet", "parquet")],
)
def test_nearest_equals_geos(pinpoly, seed, epsg, unit, given, made):
    cloud, polygons = survey(6, seed=seed), shapes(seed, 6)
    pinpoly.clip(written(cloud, "all.las"), layer([shapely.box(-1, -1, 101, 101)]), f"in.{given}")
    pinpoly.classify(f"in.{given}", layer(polygons, epsg), f"out.{made}", "--nearest", 4.0001)
    distances = shapely.distance(shapely.points(cloud.x, cloud.y)[:, None], polygons) * unit
    ids, metres = nearest(distances, 4.0001)
    out = {"csv": pd.read_csv, "parquet": pd.read_parquet}.get(made, laspy.read)(f"out.{made}")
    found = np.nan_to_num(np.array(out.polygon_id, float), nan=-1).astype(int)
    assert np.array_equal(found < 0, ids < 0)
    assert distances[ids >= 0, found[ids >= 0]] == pytest.approx(metres[ids >= 0], abs=1e-11)
    assert np.array(out.polygon_distance) == pytest.approx(metres, abs=1e-11, nan_ok=True)


def test_nearest_in_the_other_commands(pinpoly):
    cloud, polygons = survey(1), shapes(2, 6)
    job, flags = (written(cloud, "in.las"), layer(polygons)), ("--nearest", 3.0001, "--z-min", 9)
    distances = shapely.distance(shapely.points(cloud.x, cloud.y)[:, None], polygons)[cloud.z >= 9]
    ids, metres = nearest(distances, 3.0001)
    assert pinpoly.clip(*job, "out.las", *flags)["rows"] == (ids >= 0).sum()
    counts = (distances == 0).sum(0) + np.bincount(ids[metres > 0], minlength=6)
    pinpoly.stats(*job, "out.csv", *flags, "--keep-withheld")
    assert list(pd.read_csv("out.csv")["count"]) == list(counts)
    assert pinpoly.split(*job, "out/", *flags)["rows"] == counts.sum()


def test_a_tie_goes_by_the_overlap_rule(pinpoly):
    polygons = layer([shapely.box(0, 0, 1, 1), shapely.box(1, 0, 2, 1)])
    for overlap, winner in ("first", 0), ("last", 1):
        pinpoly.classify(
            write_points([1], [3]), polygons, "o.csv", "--nearest", 2, "--overlap", overlap
        )
        assert Path("o.csv").read_text().endswith(f",{winner},2\n")


def geodesic_distance(lon, lat, shape):
    """To the boundary, first at 2,000 places along it and then at as many about the best."""
    ring = shape.exterior

    def best(places):
        near = shapely.get_coordinates(shapely.line_interpolate_point(ring, places % ring.length))
        metres = GEOD.inv(np.full(len(near), lon), np.full(len(near), lat), *near.T)[2]
        return places[metres.argmin()], metres.min()

    step = ring.length / 2000
    place, _ = best(np.arange(2000) * step)
    place, _ = best(place + np.linspace(-step, step, 200))
    return best(place + np.linspace(-step, step, 200) / 99)[1]


PLACES = [(4.3, 52, 0.001, 30), (-70, -30, 2, 50e3), (179.2, 75, 0.79, 9e3)]


def around(lon, lat, size):
    corners = np.array([(-1, -0.7), (1, -1), (0.1, 0.1), (0.9, 1), (-0.8, 0.6)]) * size + (lon, lat)
    x, y = (np.random.default_rng(1).uniform(-1.5, 1.5, (150, 2)) * size + (lon, lat)).T
    shape, x = shapely.Polygon(corners), (x + 180) % 360 - 180
    metres = np.array([geodesic_distance(*point, shape) for point in zip(x, y, strict=True)])
    return shape, x, y, np.where(shapely.intersects_xy(shape, x, y), -metres, metres)


@pytest.mark.parametrize(("lon", "lat", "size", "reach"), PLACES)
def test_metres_where_the_crs_is_in_degrees(pinpoly, lon, lat, size, reach):
    shape, x, y, signed = around(lon, lat, size)
    job = write_points(x, y, "lon,lat"), layer([shape], 4326), "out.csv"
    pinpoly.classify(*job, "--nearest", reach)
    expected = np.where(signed <= reach, np.maximum(signed, 0), np.nan)
    found = pd.read_csv("out.csv").polygon_distance.to_numpy()
    assert found == pytest.approx(expected, abs=1e-3, rel=1e-5, nan_ok=True)
    # Buffers just short of a point, and just beyond it, tell how exact they are.
    for metres in np.percentile(signed[np.abs(signed) < reach], [5, 95], method="nearest"):
        for slack in -1, 1:
            width = metres + slack * max(0.004, abs(metres) * 4e-5)
            pinpoly.classify(*job, "--buffer", width)
            assert list(pd.read_csv("out.csv").polygon_id.notna()) == list(signed <= width)


@pytest.mark.parametrize(("epsg", "unit"), [(32631, 1), (2263, FOOT)])
@pytest.mark.parametrize("metres", [3, 0.25, -1.5])
def test_buffer_in_the_plane(pinpoly, epsg, unit, metres):
    cloud, polygons = survey(1, 20_000), shapes(3, 6)
    job = written(cloud, "in.las"), layer(polygons, epsg)
    pinpoly.stats(*job, "out.csv", "--buffer", metres, "--keep-withheld")
    points = shapely.points(cloud.x, cloud.y)[:, None]
    signed = shapely.distance(points, shapely.boundary(polygons)) * unit
    signed[shapely.intersects(points, polygons)] *= -1
    counts, slack = pd.read_csv("out.csv")["count"].to_numpy(), abs(metres) / 100
    assert ((signed < metres - slack).sum(0) <= counts).all()
    assert (counts <= (signed < metres + slack).sum(0)).all()


def test_distance_is_measured_in_the_polygons_crs(pinpoly):
    cloud, shape = laspy.read(TOWN), shapely.box(500_050, 5_700_050, 500_100, 5_700_100)
    to_degrees = pyproj.Transformer.from_crs(32631, 4326, always_xy=True).transform
    moved = shapely.transform(shape, to_degrees, interleaved=False)
    pinpoly.classify(TOWN, layer([moved], 4326), "out.laz", "--nearest", 500)
    metres = shapely.distance(shapely.points(cloud.x, cloud.y), shape) / 0.9996
    assert np.array(laspy.read("out.laz").polygon_distance) == pytest.approx(metres, abs=0.002)


def test_a_bowtie_keeps_both_lobes(pinpoly):
    bowtie = layer([shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])])
    assert pinpoly.clip(write_points([1, 9], [5, 5]), bowtie, "o.csv", "--buffer", 0.1)["rows"] == 2


def test_warnings(pinpoly):
    report = pinpoly.stats(TOWN, TOWN_LAYER, "out.csv", "--buffer", -100)
    assert warned(report, "leaves nothing of")
    assert len(pd.read_csv("out.csv")) == report["polygons"]
    mercator = layer([shapely.box(0, 6.8e6, 9, 6.81e6)], 3857)
    assert warned(pinpoly.clip(TOWN, mercator, "o.laz", "--nearest", 1), "1.63 times their length")
    flags = ("--bbox", "0,0,1,1", "--buffer", 1, "-o", "o.csv")
    assert "taken for a metre" in pinpoly.run("clip", write_points([1], [1]), *flags).errors
