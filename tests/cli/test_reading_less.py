"""--trust-bounds and --skip-empty."""

import json
import os
from pathlib import Path

import geopandas
import laspy
import numpy as np
import pytest
import shapely
from clouds import SIDE, chunks, records
from scenes import files_in, inside, layer
from tiles import write_tiles

from support import field, patch

SITE = [shapely.box(30.005, 10.005, 150.005, 60.005)]  # It touches the first two tiles.
TRUST = "--trust-bounds"


def kept(cloud):
    return records(cloud)[inside(cloud.x, cloud.y, SITE)]


def spoil_points(path):
    """Leaves the header, and the head of a LAZ chunk."""
    raw = Path(path).read_bytes()
    start = raw.index(chunks(path)[0]) if path.endswith("laz") else field(raw, 96, "I")
    if path.endswith("laz"):
        patch(path, start + 200, "400s", b"\xff" * 400)
    else:
        patch(path, start, "2i", 4000 - 100 * SIDE * int(Path(path).stem), 4000)  # Into the site.


@pytest.mark.parametrize(("point_format", "kind"), [(1, "las"), (1, "laz"), (6, "laz")])
def test_far_tiles_are_not_read(pinpoly, point_format, kind):
    clouds = write_tiles(6, 500, point_format=point_format, kind=kind)
    spoil_points(f"in/b/005.{kind}")
    report = pinpoly.clip("in", layer(SITE), "out/", TRUST)
    for name, cloud in clouds.items():
        assert np.array_equal(records(laspy.read(f"out/{name}")), kept(cloud))
    assert (report["files_passed_over"], report["chunks_skipped"]) == (4, 4)
    assert report["points"] == 3000


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize(
    ("job", "passes_over"),
    [
        ("classify ./ --class 6", (1, 6)),
        ("classify ./ --class 6 --class-outside 1", (6,)),
        ("classify ./", (6,)),
        ("classify all.parquet", ()),
        ("clip all.laz --nearest 60", (1, 6)),
        ("clip all.parquet --buffer 60", (1, 6)),
        ("clip ./ --invert", ()),
        ("split {polygon_id}.laz", (1, 6)),
        ("stats out.csv --value z", (1, 6)),
    ],
)
def test_true_headers_give_the_same_bytes(pinpoly, any_gpu, point_format, job, passes_over):
    write_tiles(5, 500, point_format=point_format)
    verb, out, *flags = job.split()
    for folder, more in ("plain", ()), ("trusted", (TRUST, "--backend", "cuda")):
        os.mkdir(folder)
        report = pinpoly.job(verb, "in", layer(SITE), f"{folder}/{out}", *flags, *more)
    assert files_in("trusted") == files_in("plain") != {}
    far = 2 if "60" in flags else 3
    assert report["files_passed_over"] == (far if point_format in passes_over else 0)


@pytest.mark.parametrize("vertices", [0, 20_000])
def test_polygons_in_another_crs(pinpoly, vertices):
    """With more vertices than points, the points are transformed, and otherwise the polygons."""
    clouds = write_tiles(5, 500)
    site = shapely.segmentize(SITE, 340 / max(vertices, 100))
    geopandas.GeoSeries(site, crs=32631).to_crs(4326).to_file("site.gpkg")
    report = pinpoly.clip("in", "site.gpkg", "out/", TRUST, "--points-crs", "EPSG:32631")
    assert report["rows"] == sum(len(kept(cloud)) for cloud in clouds.values())
    assert report["files_passed_over"] == 3


def test_the_summary_names_the_flag_only_where_it_would_save_most(pinpoly):
    def errors(*flags):
        words = ("-p", layer(SITE), "--points-crs", "EPSG:32631", "--overwrite", "--strict")
        return pinpoly.run("clip", "in", "-o", "out/", *words, *flags).errors

    write_tiles(3, 100)
    assert TRUST not in errors()
    write_tiles(6, 100)
    assert "in 4 files. --trust-bounds would" in errors()
    assert TRUST not in errors("--invert")
    assert "6 files, 4 passed over:" in errors(TRUST)


def test_skip_empty_and_resume(pinpoly):
    clouds = write_tiles(4, 300)
    report = pinpoly.clip("in", layer(SITE), "out/", "--skip-empty")
    assert sorted(map(str, Path("out").rglob("*.laz"))) == ["out/a/000.laz", "out/b/001.laz"]
    assert np.array_equal(records(laspy.read("out/b/001.laz")), kept(clouds["b/001.laz"]))
    assert [file["output"] is None for file in report["files"]] == [False, True, False, True]
    assert (report["outputs"], {file["status"] for file in report["files"]}) == (2, {"done"})

    words = ("clip", "in", "-p", "layer.geojson", "-o", "out/", "--skip-empty", "--resume")
    report = json.loads(pinpoly.run(*words, "--report", "-").stdout)
    assert {file["status"] for file in report["files"]} == {"skipped"}
    Path("out/a/002.laz").write_text("someone's own")
    assert "out/a/002.laz" in pinpoly.run(*words, status=3).errors
    assert Path("out/a/002.laz").read_text() == "someone's own"


def test_skip_empty_leaves_no_points_of_an_earlier_run(pinpoly):
    write_tiles(3, 300)
    pinpoly.clip("in", layer([shapely.box(0, 0, 300, 100)]), "out/")
    pinpoly.clip("in", layer(SITE), "out/", "--skip-empty")
    assert len(laspy.read("out/a/002.laz")) == 0


@pytest.mark.parametrize("kind", ["laz", "gpkg"])
def test_skip_empty_on_one_input(pinpoly, kind):
    write_tiles(3, 300)
    report = pinpoly.clip("in/a/002.laz", layer(SITE), "out/", "--skip-empty", "--format", kind)
    assert (report["outputs"], os.listdir("out")) == (0, [])
    saying = "--skip-empty is for a folder"
    pinpoly.refuses(
        "in", layer(SITE), "o.laz", "--skip-empty", saying=saying, status=2, verb="clip"
    )
