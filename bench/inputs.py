"""Large inputs, made by laying one tile of Delft and its polygons side by side.

They are kept in the work folder. Once `delft.npz` is there, only NumPy is needed.
"""

import math
import shutil
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import command, data, run, work
from numpy.typing import NDArray

TILE = "lidar/delft_ahn3_1.laz"
POLYGONS = "lidar/delft_bgt.gpkg"
TILE_POINTS = 640_510
COPIES_IN_TILE = 16  # Of a survey.
PITCH = 1000.0  # Metres between copies: more than the polygons' extent.

Shape = tuple[NDArray[np.int64], NDArray[np.float64]]  # Where each ring starts; the vertices.


def copies_for(points: float) -> int:
    return math.ceil(points / TILE_POINTS)


def shifts(copies: int) -> list[tuple[float, float]]:
    """Rows of 32, so that a layer of fewer copies is a part of every larger one."""
    return [(PITCH * (i % 32), PITCH * (i // 32)) for i in range(copies)]


def convert(points: Path, out: Path | str, *flags: object) -> None:
    """Change the container or the point format. Setting a flag on no point edits nothing."""
    nowhere = work("nowhere.csv")
    nowhere.write_text('id,WKT\n1,"POLYGON ((-9 -9,-8 -9,-8 -8,-9 -9))"\n')
    run(*command("classify", points, nowhere, out, "--set-flag", "keypoint", *flags))


def las(points: int, places: int | None = None, first: int = 0) -> Path:
    """Return an uncompressed file in format 1. With `places`, copies lie on top of each other."""
    path = work(f"delft_{points}_{places}_{first}.las")
    if path.exists():
        return path
    tile = work("tile.las")
    convert(data(TILE), tile)
    raw = tile.read_bytes()
    (start,) = struct.unpack_from("<I", raw, 96)
    scale = struct.unpack_from("<2d", raw, 131)
    records = np.frombuffer(raw, "<i4", TILE_POINTS * 7, start).reshape(-1, 7)
    spots = shifts(first + (places or copies_for(points)))[first:]
    moves = [spots[i % len(spots)] for i in range(copies_for(points))]
    header = bytearray(raw[:start])
    struct.pack_into("<6I", header, 107, points, points, 0, 0, 0, 0)
    for axis, at in enumerate((179, 195)):
        (most,) = struct.unpack_from("<d", header, at)
        struct.pack_into("<d", header, at, most + max(move[axis] for move in moves))
    part = path.with_suffix(".part")
    part.write_bytes(header)

    def write(i: int) -> None:
        moved = records[: points - i * TILE_POINTS].copy()
        moved[:, :2] += np.round(np.divide(moves[i], scale)).astype("<i4")
        with part.open("r+b") as file:
            file.seek(start + i * records.nbytes)
            file.write(moved.data)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(len(moves))))
    return part.rename(path)


def laz(points: int, point_format: int) -> Path:
    path = work(f"delft_{points}_format_{point_format}.laz")
    if not path.exists():
        convert(las(points), path, "--point-format", point_format)
    return path


def laz_tiles(count: int, places: int, point_format: int) -> Path:
    """Return a folder of tiles. Those beyond `places` copies repeat the earlier ones."""
    folder = work(f"tiles_{count}_{places}_format_{point_format}")
    folder.mkdir(exist_ok=True)
    for i in range(count):
        first = i * COPIES_IN_TILE % places
        tile = work(f"tile_{first}_format_{point_format}.laz")
        if not tile.exists():
            plain = las(COPIES_IN_TILE * TILE_POINTS, first=first)
            convert(plain, tile, "--point-format", point_format)
        if not (folder / f"{i:05}.laz").exists():
            shutil.copy(tile, folder / f"{i:05}.laz")
    return folder


def delft_shapes() -> Iterator[Shape]:
    cache = work("delft.npz")
    if not cache.exists():
        import geopandas
        import shapely

        layer = geopandas.read_file(data(POLYGONS)).geometry.force_2d()
        parts = shapely.orient_polygons(shapely.get_parts(layer.values), exterior_cw=True)
        _, xy, (rings, polygons) = shapely.to_ragged_array(parts)
        np.savez(cache, xy=xy, rings=rings, polygons=polygons)
    flat = dict(np.load(cache))
    for first, end in pairwise(flat["polygons"]):
        rings = flat["rings"][first : end + 1]
        yield rings[:-1] - rings[0], flat["xy"][rings[0] : rings[-1]]


def shapefile_header(body: int, box: Sequence[float]) -> bytes:
    front = struct.pack(">7i", 9994, 0, 0, 0, 0, 0, (100 + body) // 2)
    return front + struct.pack("<2i8d", 1000, 5, *box, 0, 0, 0, 0)


def write_shapefile_index(path: Path, words: NDArray[np.int64], box: Sequence[float]) -> None:
    """Write the .shx, and a .dbf that gives each polygon the attribute `cls`, with the value 6."""
    starts = 50 + np.cumsum(words + 4) - (words + 4)
    index = np.stack([starts, words], 1).astype(">i4").tobytes()
    path.with_suffix(".shx").write_bytes(shapefile_header(len(index), box) + index)
    table = struct.pack("<4BI2H20x", 3, 126, 1, 1, len(words), 65, 2)
    field = struct.pack("<11sc4x2B14x", b"cls", b"N", 1, 0)
    path.with_suffix(".dbf").write_bytes(table + field + b"\r" + b" 6" * len(words))


def write_shapefile(path: Path, records: list[bytes], box: list[float]) -> None:
    write_shapefile_index(path, np.array([len(record) // 2 for record in records]), box)
    body = b"".join(struct.pack(">2i", i + 1, len(r) // 2) + r for i, r in enumerate(records))
    path.write_bytes(shapefile_header(len(body), box) + body)


def polygons(copies: int) -> Path:
    path = work(f"delft_{copies}.shp")
    if path.exists():
        return path
    moves = np.array(shifts(copies))
    by_shape = []
    for rings, xy in delft_shapes():
        counts = np.array([len(rings), len(xy), *rings], "<i4").tobytes()
        boxes = np.hstack([xy.min(0) + moves, xy.max(0) + moves])
        moved = zip(boxes, xy + moves[:, None], strict=True)
        by_shape.append([b"\5\0\0\0" + box.tobytes() + counts + v.tobytes() for box, v in moved])
    corners = np.vstack([xy for _, xy in delft_shapes()])
    box = [*corners.min(0), *(corners.max(0) + moves.max(0))]
    write_shapefile(path, [record for copy in zip(*by_shape, strict=True) for record in copy], box)
    return path
