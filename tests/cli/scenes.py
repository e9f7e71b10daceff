"""Seeded layers of overlapping polygons, and the pairs that GEOS finds in them."""

import json
from pathlib import Path

import laspy
import numpy as np
import shapely
from clouds import SIDE, random_cloud

from support import write_layer


def shapes(seed, count=12):
    """Stars with holes, boxes on the points' own grid, and one polygon that holds nothing."""
    random = np.random.default_rng(seed)
    found = []
    for i in range(count - 1):
        x, y = random.integers(0, SIDE, 2)
        turns = np.sort(random.uniform(0, 2 * np.pi, 9))
        star = np.c_[np.cos(turns), np.sin(turns)] * random.uniform(5, 30, (9, 1)) + (x, y)
        ring = shapely.Polygon(star).buffer(0) - shapely.Point(x, y).buffer(3, 2)
        found.append(ring if i % 3 else shapely.box(x - 9, y - 7, x + 11, y + 13))
    return [*found, shapely.box(500, 500, 501, 501)]


def layer(polygons, epsg=32631, **columns):
    rows = [{name: values[i] for name, values in columns.items()} for i in range(len(polygons))]
    geometries = [json.loads(shapely.to_geojson(shape)) for shape in polygons]
    return write_layer(*zip(geometries, rows, strict=True), epsg=epsg)


def pairs(x, y, polygons):
    """Each point and polygon that meet, in that order."""
    points = shapely.points(np.asarray(x), np.asarray(y))
    point, polygon = shapely.STRtree(polygons).query(points, predicate="intersects")
    order = np.lexsort((polygon, point))
    return point[order], polygon[order]


def inside(x, y, polygons):
    return np.isin(np.arange(len(x)), pairs(x, y, polygons)[0])


def survey(point_format, count=3000, seed=1, **options):
    """Like real lidar in its heights, classes and returns, and random otherwise."""
    cloud = random_cloud(point_format, count, seed=seed, **options)
    random = np.random.default_rng(seed)
    cloud.Z = random.integers(-300, 4000, count)
    cloud.classification = random.choice([1, 2, 6, 9], count)
    cloud.number_of_returns = random.integers(1, 4, count)
    cloud.return_number = random.integers(0, 9, count) % np.array(cloud.number_of_returns) + 1
    cloud.withheld = random.random(count) < 0.1
    if "gps_time" in cloud.point_format.dimension_names:
        cloud.gps_time = 4e8 + np.sort(random.random(count))
    return cloud


def check_header(path):
    """Counts, returns and bounds, as stored, describe the points that are there."""
    cloud = laspy.read(path)
    with laspy.open(path) as file:
        header = file.header
    assert header.point_count == len(cloud.points)
    most = 15 if header.version.minor >= 4 else 5
    returns = np.bincount(np.array(cloud.return_number), minlength=16)[1 : most + 1]
    assert list(header.number_of_points_by_return[:most]) == list(returns)
    xyz = cloud.xyz if len(cloud.points) else np.zeros((1, 3))
    assert (list(header.mins), list(header.maxs)) == (list(xyz.min(0)), list(xyz.max(0)))
    return cloud


def files_in(folder):
    """Every file's bytes by its path there, without the state of --resume."""
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in found
        if ".pinpoly" not in path.parts
    }
