"""stats over a billion points of cached LAS, on the GPU and on the CPU.

The file holds 128 copies of Delft side by side, each flown a dozen times, with their polygons.
Usage: stats_rate.py [POINTS]
"""

import sys
from functools import partial

import inputs
from common import command, require_same, run, seconds, work

PLACES = 128


def main() -> None:
    count = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10**9
    points, polygons = inputs.las(count, PLACES), inputs.polygons(PLACES)
    for flags in "", "--value z", "--value z --by class":
        for backend in "cpu", "cuda":
            out = work(f"{backend}.csv")
            words = command("stats", points, polygons, out, "--backend", backend, *flags.split())
            time = seconds(partial(run, *words), out, runs=2)
            print(f"{flags or 'counts'}, {backend}: {time:.2f} s, {count / time / 1e6:.0f} M/s")
        require_same(work("cpu.csv"), work("cuda.csv"))


if __name__ == "__main__":
    main()
