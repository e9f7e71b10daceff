"""The survey of jobs.py: a square of tiles without gaps, each of 4 by 4 copies of Delft.

With 10 tiles on a side it has 1,025 M points, 222,400 buildings and 723,200 polygons in all.
"""

import struct
from itertools import compress, product
from pathlib import Path

import inputs
import numpy as np
from common import data, work

COPY = (192.0, 229.0)  # The width and height of one copy, in metres.
TILE_POINTS = inputs.COPIES_IN_TILE * inputs.TILE_POINTS
LAYERS = "lidar/delft_bgt_west.npz"
# The places in a LAS header of the offset, the maximum and the minimum, for X and for Y.
HEADER_PLACES = ((155, 179, 187), (163, 195, 203))


def cells(side: int) -> list[tuple[int, int]]:
    return [(column, row) for row, column in product(range(side), repeat=2)]


def spots(side: int) -> list[tuple[float, float]]:
    return [(column * COPY[0], row * COPY[1]) for column, row in cells(side)]


def tiles(side: int) -> Path:
    """Return a folder of LAZ in point format 6. The files differ only in their headers."""
    folder, first = work(f"survey_{side}"), work("survey_tile.laz")
    if not first.exists():
        plain = inputs.write_copies(first.with_suffix(".las"), TILE_POINTS, spots(4))
        inputs.convert(plain, first, "--point-format", 6)
        plain.unlink()
    folder.mkdir(exist_ok=True)
    for number, spot in enumerate(spots(side)):
        if (path := folder / f"{number:03}.laz").exists():
            continue
        raw = bytearray(first.read_bytes())
        for places, shift in zip(HEADER_PLACES, spot, strict=True):
            for at in places:
                struct.pack_into("<d", raw, at, struct.unpack_from("<d", raw, at)[0] + 4 * shift)
        path.write_bytes(raw)
    return folder


def layer(side: int, kind: str) -> Path:
    """Return the polygons of one `kind`, "all" of them, or the water's outlines for "shore".

    The attribute `tile` numbers the tile that holds each shape.
    """
    path = work(f"survey_{side}_{kind}.shp")
    if path.exists():
        return path
    kinds = np.load(data(LAYERS))["kind"]
    chosen = (kinds == kind.replace("shore", "water")) | (kind == "all")
    shapes = list(compress(inputs.shapes_in(data(LAYERS)), chosen))
    lines = kind == "shore"
    inputs.write_shapefile(
        path, shapes, spots(4 * side), inputs.POLYLINE if lines else inputs.POLYGON
    )
    numbers = [row // 4 * side + column // 4 for column, row in cells(4 * side)]
    inputs.write_attribute(path, "tile", np.repeat(numbers, len(shapes)))
    return path
