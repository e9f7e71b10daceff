"""Time and peak memory for small jobs, for ten times the points and for ten times the polygons.

Usage: growth.py [FLAG...], with any further flags for `pinpoly classify`.
"""

import sys
from pathlib import Path

import inputs
from common import classify, data, work

CLASS = ("--class", "6")


def measure(label: str, points: Path, polygons: Path, *flags: str, runs: int = 1) -> None:
    out = work("out" + points.suffix)
    time, report = classify(points, polygons, out, *flags, *sys.argv[1:], runs=runs)
    out.unlink()
    print(
        f"{label:14}{report['points']:13,} points{report['polygons']:9,} polygons"
        f"{time:8.2f} s{report['peak_memory'] / 1e6:7.0f} MB"
    )


def main() -> None:
    taxis, zones = data("points/nyc_yellow_2016.csv"), data("polygons/taxi_zones.shp")
    measure("CSV, two CRS", taxis, zones, "--x", "startLon", "--y", "startLat", runs=5)
    measure("LAS", inputs.las(1000), data(inputs.POLYGONS), *CLASS, runs=5)
    # The polygons cover the larger file, and stay the same for the smaller.
    layer = inputs.polygons(inputs.copies_for(100e6))
    for count in (10_000_000, 100_000_000):
        measure("LAS", inputs.las(count), layer, *CLASS, runs=2)
        measure("LAZ, format 6", inputs.laz(count, 6), layer, *CLASS)
    for copies in (160, 1600):
        measure("LAS", inputs.las(10_000_000), inputs.polygons(copies), *CLASS, runs=2)


if __name__ == "__main__":
    main()
