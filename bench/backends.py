"""`auto` beside both backends, LAS to LAS. It needs a GPU. Usage: backends.py [POINTS...]"""

import sys

import inputs
from common import classify, require_same, work


def main() -> None:
    print("       points     cpu    cuda    auto")
    for count in [int(float(word)) for word in sys.argv[1:] or ["1e3", "1e6", "1e7", "1e8"]]:
        points, polygons = inputs.las(count), inputs.polygons(inputs.copies_for(count))
        outputs = {backend: work(f"{backend}.las") for backend in ("cpu", "cuda", "auto")}
        line = f"{count:13,}"
        for backend, out in outputs.items():
            time, report = classify(points, polygons, out, "--class", 6, "--backend", backend)
            line += f"{time:8.3f}"
        print(f"{line}  took {report['backend']}")
        for out in outputs["cuda"], outputs["auto"]:
            require_same(outputs["cpu"], out)
        for out in outputs.values():
            out.unlink()


if __name__ == "__main__":
    main()
