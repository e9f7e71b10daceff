"""LAZ that a GPU decodes and encodes gives the CPU's bytes, counts, warnings and errors.

Each test runs on a real GPU, and on pinpoly_emulated, where the CPU plays the GPU's steps.
"""

import json
import os
import random
import resource
import shutil
from pathlib import Path

import laspy
import numpy as np
import pytest
from clouds import (
    SIDE,
    chunks,
    holders,
    pieces_of,
    random_cloud,
    records,
    two_polygons,
    write_variable_chunks,
    written,
)
from scenes import files_in, layer, shapes, survey
from tiles import strip_layer, write_tiles

from support import box, field, patch, write_layer

CPU = ("--backend", "cpu")
FORMATS = [0, 1, 2, 3, 6, 7, 8]
JOBS = [
    "classify out.laz --class 6",
    "classify out.laz",
    "classify out.laz --class 9 --set-flag withheld --id fid",
    "clip out.laz",
    "clip out.laz --invert",
    "stats out.csv",
    "stats out.csv --value z --value intensity --by class --percentile 50",
]


pytestmark = pytest.mark.usefixtures("any_gpu")


def outcome(pinpoly, points, polygons, job, flags, **options):
    verb, out, *own = job.split() if isinstance(job, str) else job
    shutil.rmtree("made", ignore_errors=True)
    os.mkdir("made")
    Path("report.json").write_text("{}")
    words = (verb, points, "-o", f"made/{out}", "--report", "report.json", *own)
    words += ("-p", polygons) if polygons else ()
    done = pinpoly.run(*words, "--overwrite", "-q", *flags, status=None, **options)
    report = json.loads(Path("report.json").read_text())
    counts = [report.get(key) for key in ("points", "matched", "rows", "rules", "layers")]
    counts.append(sorted(report.get("warnings", [])))
    return (done.returncode, sorted(done.errors.splitlines()), counts), files_in("made"), report


def compare(
    pinpoly, points, polygons, job, *flags, status=0, gpu_does="all", on_cpu=None, **options
):
    """Returns the GPU's report, and leaves its outputs in `made`.

    The GPU must do "all" of the work on every chunk, or only the "decoding". None checks nothing.
    `on_cpu` is the CPU's outcome, if that is known.
    """
    said, made, _ = on_cpu or outcome(pinpoly, points, polygons, job, CPU)
    flags = ("--backend", "cuda", *flags)
    gpu_said, gpu_made, report = outcome(pinpoly, points, polygons, job, flags, **options)
    assert gpu_said == said, flags
    assert status is None or said[0] == status, said
    assert gpu_made.keys() == made.keys()
    assert [name for name in made if gpu_made[name] != made[name]] == [], flags
    if gpu_does and status == 0:
        assert report["codec"] == "cuda"
        assert report["chunks_on_gpu"] == report["chunks"] - report["chunks_skipped"] > 0
        finished = report["chunks_on_gpu"] if gpu_does == "all" else 0
        assert report["chunks_finished_on_gpu"] == finished
    return report


def scene():
    return layer(shapes(1), low=list(range(12)), name=[f"n{i % 5}" for i in range(12)])


@pytest.mark.parametrize("point_format", FORMATS)
@pytest.mark.parametrize("job", JOBS)
def test_every_format_and_command(pinpoly, point_format, job):
    extra = [("note", "u2")] * (point_format % 2)
    compare(pinpoly, written(survey(point_format, 110_000, extra=extra), "in.laz"), scene(), job)


@pytest.mark.parametrize("point_format", [3, 8])
def test_laspy_reads_the_answers_of_geos(pinpoly, point_format):
    cloud = random_cloud(point_format, 60_000)
    written(cloud, "in.laz")
    inside = holders(cloud) >= 0
    compare(pinpoly, "in.laz", two_polygons(), "clip out.laz")
    np.testing.assert_array_equal(records(laspy.read("made/out.laz")), records(cloud)[inside])
    compare(pinpoly, "in.laz", two_polygons(), JOBS[0])
    cloud.classification[inside] = 6
    np.testing.assert_array_equal(records(laspy.read("made/out.laz")), records(cloud))


FOLDS = "a=max(z) b=min(intensity) c=count(*) d=avg(z/(class-2)) e=sum(x*intensity) f=avg(z>10)"


@pytest.mark.parametrize(
    ("measures", "flags", "gpu_does"),
    [
        ("a=max(z)", "", "all"),
        (FOLDS, "--resolution 0.3", "all"),
        (FOLDS, "--resolution 1000 --filter polygon.low>3 --buffer 2", "all"),
        ("a=max(z) b=std(z+intensity)", "", "decoding"),
        ("a=count(distinct(class))", "", "decoding"),
        (" ".join(f"b{i}=max(z)" for i in range(17)), "", "decoding"),
    ],
)
@pytest.mark.parametrize("point_format", [1, 6])
def test_rasters(pinpoly, point_format, measures, flags, gpu_does):
    job = ("raster", "out.tif", *(f"--measure={one}" for one in measures.split()), *flags.split())
    compare(pinpoly, written(survey(point_format), "in.laz"), scene(), job, gpu_does=gpu_does)


@pytest.mark.parametrize("flags", ["", "--filter class=2", "--tile 64"])
def test_rasters_without_polygons(pinpoly, flags):
    write_tiles(3, 60_000)
    output = "" if "--tile" in flags else "out.tif"
    compare(pinpoly, "in", None, ("raster", output, "--measure", "top=max(z)", *flags.split()))


@pytest.mark.parametrize("job", [JOBS[0], JOBS[1], JOBS[3], JOBS[6]])
def test_every_real_file(pinpoly, data, job):
    taken = 0
    for path in sorted(data.rglob("*.laz")):
        with laspy.open(path) as file:
            (left, bottom, _), (right, top, _) = file.header.mins, file.header.maxs
        wedge = f"POLYGON(({left} {bottom},{right} {bottom},{left} {top + 1},{left} {bottom}))"
        report = compare(pinpoly, path, wedge, job, status=None, gpu_does=None)
        taken += report.get("codec") == "cuda"
    assert taken >= 24  # The others have waveforms, an early coding or no points.


@pytest.mark.parametrize("point_format", [1, 7])
@pytest.mark.parametrize("job", JOBS)
def test_chunks_of_one_point_and_of_many(pinpoly, point_format, job):
    sizes = [1, 2, 1, 700, 50_000, 1, 33, 70_000, 1]
    cloud = survey(point_format, sum(sizes), version="1.4")
    write_variable_chunks("in.laz", point_format, pieces_of(cloud, sizes))
    compare(pinpoly, "in.laz", scene(), job)


@pytest.mark.parametrize("job", [*JOBS[:4], JOBS[5]])
@pytest.mark.parametrize("out", ["out.laz", "out.copc.laz"])
def test_copc(pinpoly, job, out):
    cloud = survey(6, 4000)
    cloud.Y = np.array(cloud.Y) // 2
    west = int(np.sum(np.array(cloud.x) < SIDE / 2))
    pieces = pieces_of(cloud, [1, west - 1, 4000 - west])
    write_variable_chunks("in.copc.laz", 6, pieces, [(0, 0, 0, 0), (1, 0, 0, 0), (1, 1, 0, 0)])
    for polygon in box(5, 5, 80, 30), box(5, 5, 30, 30), box(-1, -1, 101, 101):
        compare(pinpoly, "in.copc.laz", write_layer(polygon), job.replace("out.laz", out))


@pytest.mark.parametrize("point_format", [3, 8])
@pytest.mark.parametrize("job", JOBS)
def test_extreme_values(pinpoly, point_format, job):
    cloud, dice = random_cloud(point_format, 20_000), np.random.default_rng(1)
    for axis in "XYZ":
        cloud[axis] = dice.choice([-(2**31), 2**31 - 1, 0, -1, 1, 4500], 20_000)
    cloud.gps_time = dice.choice([np.nan, np.inf, -0.0, 0.0, 5e-324, 1e308], 20_000)
    polygons = write_layer(box(-3e7, -1, 50, 3e7), box(0, -3e7, 3e7, 0))
    report = compare(pinpoly, written(cloud, "in.laz"), polygons, job)
    assert report["matched"] > 0


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("job", [JOBS[0], JOBS[3], JOBS[6]])
@pytest.mark.parametrize(
    "choice",
    [
        "--only-class 2,6 --returns last",
        "--ignore-class 1 --returns single --z-max 20",
        "--z-min-from low",
        "--buffer 2 --returns first --z-min 3",
    ],
)
def test_choosing_points(pinpoly, point_format, job, choice):
    compare(pinpoly, written(survey(point_format), "in.laz"), scene(), f"{job} {choice}")


@pytest.mark.parametrize("job", [JOBS[1], JOBS[5]])
@pytest.mark.parametrize("rule", ["last", "smallest"])
def test_overlaps(pinpoly, job, rule):
    compare(
        pinpoly, written(survey(6), "in.laz"), scene(), f"{job} --overlap {rule} --z-max-from low"
    )


def test_values_in_extra_bytes(pinpoly):
    cloud = survey(6, extra=[("a", "i2"), ("b", "f4"), ("c", "u8"), ("d", "i1")])
    job = "stats out.csv --value a --value b --value c --value d --value gps_time --id name"
    compare(pinpoly, written(cloud, "in.laz"), scene(), job)


BATCHES = ["classify ./ --class 6", "classify ./", "clip ./", "clip out.laz", JOBS[6]]


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("job", BATCHES)
def test_many_batches(pinpoly, point_format, job):
    write_tiles(5, 110_000, point_format=point_format)
    on_cpu = outcome(pinpoly, "in", strip_layer(), job, CPU)
    for flags in [
        "--transfer memcpy",
        "--transfer mapped --streams 1 --chunk-size 1",
        "--transfer copy-kernel --streams 8 --chunk-size 100k",
        "--devices 0,0 --chunk-size 150k --threads 5",
        "--memory 16M",
    ]:
        compare(pinpoly, "in", strip_layer(), job, *flags.split(), on_cpu=on_cpu)


def test_more_tiles_than_descriptors(pinpoly):
    write_tiles(300, 20, point_format=6)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    compare(pinpoly, "in", strip_layer(300), BATCHES[0], preexec_fn=limit)


@pytest.mark.parametrize("job", BATCHES)
@pytest.mark.threaded
def test_a_batch_of_mixed_and_damaged_tiles(pinpoly, job):
    write_tiles(6, 60_000, point_format=6)
    laspy.read("in/a/002.laz").write("in/a/002.las")
    raw = Path("in/b/003.laz").read_bytes()
    patch("in/b/003.laz", raw.index(chunks("in/b/003.laz")[1]) + 200, "400s", b"\xff" * 400)
    report = compare(pinpoly, "in", strip_layer(), job, status=3)
    assert 0 < report["chunks_on_gpu"] < report["chunks"]


@pytest.mark.parametrize("point_format", [3, 8])
@pytest.mark.parametrize("job", [JOBS[0], JOBS[3], JOBS[6]])
def test_damage_gives_the_same_error_or_the_same_file(pinpoly, point_format, job):
    whole = Path(written(survey(point_format, 300), "whole.laz")).read_bytes()
    start, size = field(whole, 96, "I") + 8, len(chunks("whole.laz")[0])
    dice = random.Random(point_format)
    os.mkdir("in")
    for turn in range(150):
        length = dice.choice([1, 1, 4, 64])
        at = start + dice.randrange(dice.choice([100, 1000, size - length]))
        junk = dice.choice([dice.randbytes(length), b"\xff" * length, bytes(length)])
        Path(f"in/{turn}.laz").write_bytes(whole[:at] + junk + whole[at + length :])
    job = job.replace("out.laz", "./") + " --points-crs EPSG:32631"
    report = compare(pinpoly, "in", scene(), job, status=3)
    assert report["chunks_on_gpu"] > 0


def test_nothing_matches(pinpoly):
    written(survey(6), "in.laz")
    for job in JOBS:
        report = compare(pinpoly, "in.laz", write_layer(box(200, 0, 300, 9)), job)
        assert report["warnings"]


@pytest.mark.parametrize("point_format", [1, 8])
@pytest.mark.parametrize(
    "job",
    [
        "classify out.las",
        "classify out.laz --point-format 10",
        "classify out.las --class 6 --nearest 2 --only-class 2",
        "classify out.parquet --overlap all --field name",
        "clip out.csv --z-min 3",
        "clip out.las --nearest 2",
        "split {name}.laz",
        "stats out.csv --value intensity --by gps_time --nearest 2 --returns first",
        "preview out.png --colour-by class",
        "terrain out.tif",
    ],
)
@pytest.mark.threaded
def test_any_other_job_gets_decoded_columns(pinpoly, point_format, job):
    points = written(survey(point_format, 60_000), "in.laz")
    compare(pinpoly, points, scene(), job, gpu_does="decoding")


def test_auto_leaves_a_small_job_to_the_cpu(pinpoly):
    report = pinpoly.classify(written(survey(6), "in.laz"), scene(), "out.laz")
    assert (report["backend"], report["codec"]) == ("cpu", "cpu")
