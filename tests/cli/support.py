"""Runs the program as a user would, and writes small layers for it."""

import functools
import json
import os
import struct
import subprocess
from functools import partialmethod
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("PINPOLY", str(ROOT / "build" / "pinpoly"))
TOWN, TOWN_LAYER, STOPS = (
    ROOT / "test_data" / name for name in ("town.laz", "town.geojson", "town_stops.csv")
)


class Pinpoly:
    program = PROGRAM

    def run(self, *words, status=0, timeout=200, **options):
        command = [self.program, *map(str, words)]
        done = subprocess.run(command, capture_output=True, timeout=timeout, **options)
        done.errors = done.stderr.decode(errors="replace")
        assert status is None or done.returncode == status, done.errors
        return done

    def job(self, verb, points, polygons, out, *flags, **options):
        """Returns the report."""
        words = ("--overwrite", "--report", "report.json", *flags)
        inputs = points if isinstance(points, list) else [points]
        self.run(verb, *inputs, "-p", polygons, "-o", out, *words, **options)
        return json.loads(Path("report.json").read_text())

    classify = partialmethod(job, "classify")
    clip = partialmethod(job, "clip")
    split = partialmethod(job, "split")
    stats = partialmethod(job, "stats")

    def refuses(self, points, polygons, out, *flags, saying, status=1, verb="classify", **options):
        """Checks the status, each part of the message, and that the folder is as it was."""
        before = snapshot()
        inputs = points if isinstance(points, list) else [points]
        words = (verb, *inputs, "-p", polygons, "-o", out, *flags)
        errors = self.run(*words, status=status, **options).errors
        for part in [saying] if isinstance(saying, str) else saying:
            assert part in errors[errors.index("error:") :]
        assert snapshot() == before


@functools.cache
def why_no_gpu():
    words = ("bench", "--generate", "ring", "--scale", 0.001, "--points", 1)
    lines = Pinpoly().run(*words, status=None).stdout.decode().splitlines()
    return next((line for line in lines if line.startswith("No GPU")), None)


def need_gpu():
    """Skips only if no GPU opens. One that opens and then goes wrong fails the tests."""
    if reason := why_no_gpu():
        stop = pytest.fail if os.environ.get("PINPOLY_REQUIRE_GPU") == "1" else pytest.skip
        stop(reason)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def warned(report, text):
    return any(text in warning for warning in report["warnings"])


def box(x0, y0, x1, y1):
    return {"type": "Polygon", "coordinates": [[[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]]}


def write_layer(*features, path="layer.geojson", epsg=32631):
    """Each feature is a geometry, or a geometry and its attributes. FIDs count from 0."""
    pairs = [f if isinstance(f, tuple) else (f, {}) for f in features]
    rows = [{"type": "Feature", "geometry": g, "properties": p} for g, p in pairs]
    crs = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{epsg}"}}
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": rows}))
    return path


def field(raw, offset, kind):
    return struct.unpack_from("<" + kind, raw, offset)[0]


def patch(path, offset, kind, *values):
    raw = bytearray(Path(path).read_bytes())
    struct.pack_into("<" + kind, raw, offset, *values)
    Path(path).write_bytes(raw)
