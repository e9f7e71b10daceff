"""LAZ to LAZ and LAZ to statistics, on the GPU and on the CPU, start-up included.

Each tile holds 16 copies of Delft. There are 8 different ones, with their polygons, and the survey
repeats them. Smaller surveys follow, to show where the GPU starts to win.
Usage: laz_rate.py [POINTS]
"""

import math
import shutil
import sys
import time
from pathlib import Path

import inputs
from common import command, require_same, run, work

PLACES = 128
JOBS = {"classify": ("--class", "6"), "stats": (), "clip": ()}


def seconds(verb: str, tiles: Path, backend: str, runs: int) -> float:
    """Return the best time, and leave the outputs in a folder named after the backend."""
    folder = work(backend)
    out = folder / "counts.csv" if verb == "stats" else f"{folder}/"
    words = command(verb, tiles, inputs.polygons(PLACES), out, "--backend", backend, *JOBS[verb])
    times = []
    for _ in range(runs):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        start = time.perf_counter()
        run(*words)
        times.append(time.perf_counter() - start)
    return min(times)


def compare(verb: str, point_format: int, count: int) -> None:
    tiles = inputs.laz_tiles(count, PLACES, point_format)
    points = count * inputs.COPIES_IN_TILE * inputs.TILE_POINTS
    cpu = seconds(verb, tiles, "cpu", runs=1 if points > 2e8 else 2)
    gpu = seconds(verb, tiles, "cuda", runs=2)
    for path in work("cpu").glob("[!.]*"):
        require_same(path, work("cuda") / path.name)
    rates = [f"{time:.2f} s, {points / time / 1e6:.0f} M/s" for time in (cpu, gpu)]
    job = f"{verb}, format {point_format}, {points / 1e6:.0f} M"
    print(f"{job}: CPU {rates[0]}; GPU {rates[1]}; {cpu / gpu:.1f} times", flush=True)


def main() -> None:
    points = float(sys.argv[1]) if len(sys.argv) > 1 else 1e9
    whole = math.ceil(inputs.copies_for(points) / inputs.COPIES_IN_TILE)
    for verb, point_format in ("classify", 6), ("stats", 6), ("clip", 6), ("classify", 1):
        compare(verb, point_format, whole)
    for point_format in 6, 1:
        for count in 1, 2, 4:
            compare("classify", point_format, count)


if __name__ == "__main__":
    main()
