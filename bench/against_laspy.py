"""--class on 10 M points, LAZ to LAZ, beside laspy with parallel lazrs merely copying the file."""

from functools import partial
from pathlib import Path

import geopandas
import inputs
import laspy
import numpy as np
import shapely
from common import classify, require, seconds, work

COPIES = inputs.copies_for(10e6)
POINTS = COPIES * inputs.TILE_POINTS


def copy(source: Path, target: Path) -> None:
    backend = laspy.LazBackend.LazrsParallel
    laspy.read(source, laz_backend=backend).write(target, laz_backend=backend)


def check(ours: Path, theirs: Path, polygons: Path) -> None:
    """Compare with the copy, after GEOS has set its classes. A sample keeps that quick."""
    found, expected = (laspy.read(path)[::50] for path in (ours, theirs))
    tree = shapely.STRtree(shapely.points(np.asarray(expected.x), np.asarray(expected.y)))
    _, inside = tree.query(geopandas.read_file(polygons).geometry.values, "intersects")
    expected.classification[inside] = 6
    require(found.points.array.tobytes() == expected.points.array.tobytes(), "the records")


def main() -> None:
    ours, theirs = work("pinpoly.laz"), work("laspy.laz")
    polygons = inputs.polygons(COPIES)
    for point_format in (1, 6):
        points = inputs.laz(POINTS, point_format)
        own, _ = classify(points, polygons, ours, "--class", 6)
        peer = seconds(partial(copy, points, theirs), theirs)
        check(ours, theirs, polygons)
        print(
            f"format {point_format}: pinpoly {POINTS / own / 1e6:.2f} M/s, "
            f"laspy's copy {POINTS / peer / 1e6:.2f} M/s, ratio {peer / own:.2f}"
        )


if __name__ == "__main__":
    main()
