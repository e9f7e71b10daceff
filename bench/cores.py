"""--class on one LAZ file, on one core and on all. Usage: cores.py [POINTS]"""

import sys

import inputs
from common import classify, require_same, work


def main() -> None:
    copies = inputs.copies_for(float(sys.argv[1]) if len(sys.argv) > 1 else 40e6)
    polygons = inputs.polygons(copies)
    flags = ("--class", 6, "--backend", "cpu")
    for point_format in (1, 6):
        points = inputs.laz(copies * inputs.TILE_POINTS, point_format)
        one, _ = classify(points, polygons, work("one.laz"), *flags, "--threads", 1, runs=1)
        many, report = classify(points, polygons, work("all.laz"), *flags)
        require_same(work("one.laz"), work("all.laz"))
        millions = report["points"] / 1e6
        print(
            f"format {point_format}, {millions:.0f} M points: 1 thread {millions / one:.2f} M/s, "
            f"{report['threads']} threads {millions / many:.1f} M/s, {one / many:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
