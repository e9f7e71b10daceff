"""Seeded tables of points, and the ids that they should get."""

import random

import pyarrow as pa

from support import box, write_layer

ZONES = [(4.0, 52.0, 4.5, 52.5), (4.3, 52.2, 5.0, 53.0)]


def zones(first=None, second=None):
    """Two boxes of longitude and latitude that overlap."""
    attributes = first or {"zone": "Noord"}, second or {"zone": "Süd"}
    return write_layer(*zip((box(*z) for z in ZONES), attributes, strict=True), epsg=4326)


def holders(lon, lat):
    return [i for i, (w, s, e, n) in enumerate(ZONES) if w <= lon <= e and s <= lat <= n]


def first_ids(points):
    return [(holders(*point) or [None])[0] for point in points]


def places(count=200, seed=1):
    dice = random.Random(seed)
    return [
        (round(dice.uniform(3.8, 5.2), 6), round(dice.uniform(51.8, 53), 6)) for _ in range(count)
    ]


def trips(points):
    """Latitude before longitude, among columns of awkward types."""
    n = range(len(points))
    columns = {
        "trip": pa.array([2**40 + i for i in n]),
        "lat": [lat for _, lat in points],
        "stops": [[{"at": i, "tags": ["a", None]}] if i % 3 else None for i in n],
        "lon": [lon for lon, _ in points],
        "driver": pa.array([["Ann", None, "Zoë"][i % 3] for i in n]).dictionary_encode(),
        "start": pa.array([i * 10**9 + 1 for i in n], pa.timestamp("ns", "Europe/Amsterdam")),
        "wait": pa.array(list(n), pa.duration("s")),
    }
    return pa.table(columns, metadata={"owner": "fleet"})
