"""2,000 tiles of 10,000 points beside the same points in one file, with `classify --class`."""

import json
import os
import shutil
import struct
import time
from pathlib import Path

import inputs
import numpy as np
from common import command, require, run, work

TILES, TILE_POINTS, RECORD = 2000, 10_000, 28


def cut(whole: Path, folder: Path) -> None:
    folder.mkdir()
    with whole.open("rb") as file:
        (start,) = struct.unpack_from("<I", file.read(100), 96)
        file.seek(0)
        header = bytearray(file.read(start))
        struct.pack_into("<2I", header, 107, TILE_POINTS, TILE_POINTS)
        scale, offset = np.reshape(struct.unpack_from("<6d", header, 131), (2, 3))
        for i in range(TILES):
            records = file.read(TILE_POINTS * RECORD)
            xyz = np.frombuffer(records, "<i4").reshape(-1, 7)[:, :3] * scale + offset
            struct.pack_into("<6d", header, 179, *np.c_[xyz.max(0), xyz.min(0)].flat)
            (folder / f"{i:04}.las").write_bytes(header + records)


def measure(points: Path, polygons: Path) -> tuple[float, int, int]:
    """Return the best time of three, the peak memory and the matches."""
    times, out, report = [], work("out"), work("report.json")
    for _ in range(3):
        shutil.rmtree(out, ignore_errors=True)
        os.sync()
        start = time.perf_counter()
        run(*command("classify", points, polygons, f"{out}/", "--class", 6, "--report", report))
        times.append(time.perf_counter() - start)
    figures = json.loads(report.read_text())
    return min(times), figures["peak_memory"], figures["matched"]


def main() -> None:
    count = TILES * TILE_POINTS
    polygons = inputs.polygons(inputs.copies_for(count))
    tiles = {kind: work(f"tiles_{kind}") for kind in ("las", "laz")}
    if not tiles["las"].exists():
        cut(inputs.las(count), tiles["las"])
        inputs.convert(tiles["las"], f"{tiles['laz']}/", "--format", "laz")
    for kind, whole in ("laz", inputs.laz(count, 1)), ("las", inputs.las(count)):
        one, many = measure(whole, polygons), measure(tiles[kind], polygons)
        require(one[2] == many[2], "the matches")
        print(
            f"{kind}: one file {one[0]:.2f} s and {one[1] / 1e6:.0f} MB, tiles {many[0]:.2f} s and "
            f"{many[1] / 1e6:.0f} MB: {one[0] / many[0]:.0%} of the rate"
        )


if __name__ == "__main__":
    main()
