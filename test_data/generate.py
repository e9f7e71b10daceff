"""Write the files in this folder: an invented town, its lidar and some bus stops.

Usage: ./dev run python test_data/generate.py
"""

import datetime
import json
from pathlib import Path

import laspy
import numpy as np
import pyproj
import shapely
from shapely import affinity

HERE = Path(__file__).parent
EPSG = 32631
CORNER = (500_000, 5_700_000)
SIDE = 200
POINTS = 12_000
STOPS = 400

Feature = tuple[str, str, shapely.Polygon]


def plan(random: np.random.Generator) -> list[Feature]:
    """Return each feature's name, kind and shape, in metres from the town's corner."""
    features: list[Feature] = [
        ("High Street", "road", shapely.box(0, 95, SIDE, 105)),
        ("Mill Lane", "road", shapely.box(96, 0, 104, SIDE)),
        (
            "Mill Pond",
            "water",
            shapely.Point(150, 150).buffer(30) - shapely.box(140, 145, 150, 155),
        ),
    ]
    for x in range(14, SIDE, 24):
        for y in range(14, SIDE, 24):
            house = shapely.box(x - 7, y - 5, x + 7, y + 5)
            house = affinity.rotate(house, random.uniform(-30, 30))
            if not any(house.intersects(shape) for _, _, shape in features):
                features.append((f"House {len(features) - 2}", "building", house))
    return features


def write_polygons(features: list[Feature]) -> None:
    rows = []
    for name, kind, shape in features:
        moved = shapely.transform(shape, lambda xy: np.round(xy + CORNER, 2))
        row = {
            "type": "Feature",
            "properties": {"name": name, "kind": kind},
            "geometry": moved.__geo_interface__,
        }
        rows.append(json.dumps(row))
    crs = json.dumps({"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{EPSG}"}})
    text = (
        f'{{"type": "FeatureCollection", "crs": {crs}, "features": [\n'
        + ",\n".join(rows)
        + "\n]}\n"
    )
    (HERE / "town.geojson").write_text(text)


def write_lidar(features: list[Feature], random: np.random.Generator) -> None:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales = np.array([0.01, 0.01, 0.01])
    header.offsets = np.array([*CORNER, 0.0])
    header.creation_date = datetime.date(2026, 1, 1)
    header.add_crs(pyproj.CRS(EPSG))
    x = np.sort(random.uniform(0, SIDE, POINTS))
    y = random.uniform(0, SIDE, POINTS)
    roofs = shapely.union_all([shape for _, kind, shape in features if kind == "building"])
    cloud = laspy.LasData(header)
    cloud.x, cloud.y = x + CORNER[0], y + CORNER[1]
    cloud.z = 12 + x / 100 + 7 * shapely.contains_xy(roofs, x, y)
    cloud.classification[:] = 1
    cloud.return_number[:] = cloud.number_of_returns[:] = 1
    cloud.write(HERE / "town.laz")


def write_stops(random: np.random.Generator) -> None:
    x, y = (random.uniform(0, SIDE, (STOPS, 2)) + CORNER).T
    lon, lat = pyproj.Transformer.from_crs(EPSG, 4326, always_xy=True).transform(x, y)
    rows = [f"{i + 1},{lat[i]:.7f},{lon[i]:.7f}\n" for i in range(STOPS)]
    (HERE / "town_stops.csv").write_text("stop,latitude,longitude\n" + "".join(rows))


def main() -> None:
    random = np.random.default_rng(4)
    features = plan(random)
    write_polygons(features)
    write_lidar(features, random)
    write_stops(random)


if __name__ == "__main__":
    main()
