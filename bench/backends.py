"""`auto` beside both backends, LAS to LAS. It needs a GPU.

Usage: backends.py POINTS[,POINTS...] [FLAG...], with any further flags for `pinpoly classify`.
"""

import subprocess
import sys
from math import inf

import inputs
from common import classify, require, work


def compare(count: int, flags: list[str]) -> None:
    points, polygons = inputs.las(count), inputs.polygons(inputs.copies_for(count))
    out = work("out.las")
    best = dict.fromkeys(("cpu", "cuda", "auto"), inf)
    checksums = set()
    # The backends take turns, so that a busy disk slows all alike.
    for turn in range(3 if count < 200e6 else 2):
        for backend in best:
            words = ("--class", 6, "--backend", backend, *flags)
            time, report = classify(points, polygons, out, *words, runs=1)
            best[backend] = min(best[backend], time)
            if turn == 0:
                checksums.add(subprocess.check_output(["cksum", out]))
    out.unlink()
    require(len(checksums) == 1, "the files")
    times = "".join(f"{time:8.3f}" for time in best.values())
    print(f"{count:13,}{times}  took {report['backend']}")


def main() -> None:
    print("       points     cpu    cuda    auto")
    for word in sys.argv[1].split(","):
        compare(int(float(word)), sys.argv[2:])


if __name__ == "__main__":
    main()
