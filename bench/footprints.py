"""Ten million footprints of eight corners: the time and memory to load and index them."""

import json
import struct
from pathlib import Path

import inputs
import numpy as np
from common import command, run, work

COUNT, PITCH = 10_000_000, 30
RECORD = np.dtype(
    [
        ("head", ">i4", 2),
        ("type", "<i4"),
        ("box", "<f8", 4),
        ("counts", "<i4", 3),
        ("xy", "<f8", (9, 2)),
    ]
)


def footprints() -> Path:
    """Each is an L with a bay, turned at random, in a square of its own."""
    path = work("footprints.shp")
    if path.exists():
        return path
    outline = np.array([-7 - 5j, -7 + 5j, 0 + 5j, 1 + 1j, 7 + 1j, 7 - 5j, 2 - 5j, -2 - 7j, -7 - 5j])
    side, random = int(COUNT**0.5) + 1, np.random.default_rng(1)
    words = (RECORD.itemsize - 8) // 2
    box = [-PITCH, -PITCH, PITCH * side, PITCH * side]
    inputs.write_shapefile_index(path, np.full(COUNT, words), box)
    with path.open("wb") as file:
        file.write(inputs.shapefile_header(COUNT * RECORD.itemsize, box))
        for numbers in np.array_split(np.arange(COUNT), 50):
            centres = PITCH * (numbers % side + 1j * (numbers // side))
            rings = centres[:, None] + outline * np.exp(
                1j * random.uniform(0, 7, (len(numbers), 1))
            )
            records = np.zeros(len(numbers), RECORD)
            records["head"] = np.c_[numbers + 1, np.full(len(numbers), words)]
            records["type"], records["counts"] = 5, (1, 9, 0)
            records["xy"] = np.stack([rings.real, rings.imag], 2)
            records["box"] = np.c_[records["xy"].min(1), records["xy"].max(1)]
            file.write(records.data)
    return path


def main() -> None:
    polygons, report, out = footprints(), work("report.json"), work("out.las")
    tile = inputs.las(10_000_000)
    # A header that claims the whole layer keeps every polygon in play.
    for name, bounds in ("all", (1e6, -1e6, 1e6, -1e6)), ("near one tile", (1500, 0, 1500, 0)):
        raw = bytearray(tile.read_bytes())
        (start,) = struct.unpack_from("<I", raw, 96)
        struct.pack_into("<2d", raw, 155, 0, 0)
        struct.pack_into("<4d", raw, 179, *bounds)
        xy = np.frombuffer(raw, "<i4", offset=start).reshape(-1, 7)[:, :2]
        xy %= 1_500_000
        work("in.las").write_bytes(raw)
        run(*command("classify", work("in.las"), polygons, out, "--class", 6, "--report", report))
        figures = json.loads(report.read_text())
        stages = ", ".join(
            f"{s} {figures['stages'][s]:.1f} s" for s in ("polygons", "validate", "index")
        )
        print(
            f"{name}: {figures['polygons_indexed']:,} polygons, {stages}; "
            f"{figures['seconds']:.1f} s and {figures['peak_memory'] / 1e9:.2f} GB in all"
        )


if __name__ == "__main__":
    main()
