"""`split --grid` cuts tiles, which NumPy cuts too."""

import os
import resource
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pytest
import shapely
from clouds import records, written
from copc import same_records
from scenes import check_header, files_in, inside, layer, survey
from test_convert import moved, placed


def tiles_of(x, y, size):
    """The rows of each square, by its name."""
    corners = pd.DataFrame({"x": np.floor(x / size) * size, "y": np.floor(y / size) * size})
    return {
        f"{x + 0:.15g}_{y + 0:.15g}": rows
        for (x, y), rows in corners.groupby([*"xy"]).indices.items()
    }


def around(name, x, y, size, margin):
    left, bottom = map(float, name.split("_"))
    in_x = (x >= left - margin) & (x < left + size + margin)
    return in_x & (y >= bottom - margin) & (y < bottom + size + margin)


@pytest.mark.parametrize("point_format", [1, 6])
def test_tiles_merge_into_the_same_records(pinpoly, point_format):
    cloud = placed(point_format, corner=(-50, -50, 0.0), count=20_000)
    pinpoly.run("split", written(cloud, "in.laz"), "--grid", 25, "-o", "tiles/")
    expected = tiles_of(*cloud.xyz.T[:2], 25)
    assert set(os.listdir("tiles")) == {f"{name}.laz" for name in expected}
    for name, rows in expected.items():
        assert np.array_equal(records(check_header(f"tiles/{name}.laz")), records(cloud)[rows])
    pinpoly.run("convert", "tiles", "-o", "again.laz")
    assert same_records(laspy.read("again.laz"), cloud)


@pytest.mark.threaded
@pytest.mark.parametrize("point_format", [1, 6])
def test_a_margin_is_withheld_and_counts_stay_right(pinpoly, point_format):
    cloud = survey(point_format, 20_000)
    words = ("split", written(cloud, "in.las"), "--grid", 40, "--margin", 2.505, "-o")
    pinpoly.run(*words, "tiles/")
    pinpoly.run(*words, "spilt/", "--memory", "100k", "--chunk-size", 777)
    assert files_in("spilt") == files_in("tiles")
    x, y = cloud.xyz.T[:2]
    assert len(os.listdir("tiles")) == 9
    for name in tiles_of(x, y, 40):
        expected = cloud[around(name, x, y, 40, 2.505)]
        expected.withheld[~around(name, *expected.xyz.T[:2], 40, 0)] = 1
        assert np.array_equal(records(check_header(f"tiles/{name}.las")), records(expected))
    pinpoly.stats("tiles", layer([shapely.box(-1, -1, 101, 101)]), "count.csv")
    assert pd.read_csv("count.csv")["count"][0] == (np.asarray(cloud.withheld) == 0).sum()


@pytest.mark.parametrize("margin", [0, 0.05])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_tables(pinpoly, kind, margin):
    x, y = np.random.default_rng(1).uniform(-0.5, 0.5, (2, 2000)).round(6)
    frame = pd.DataFrame({"lon": [*x, None], "lat": [*y, 0], "n": range(2001)})
    getattr(frame, f"to_{kind}")(f"in.{kind}", index=False)
    flags = ("--grid", 0.25, "--margin", margin, "-o", "out/{x}/{y}")
    assert (
        "1 row without usable coordinates, left out"
        in pinpoly.run("split", f"in.{kind}", *flags).errors
    )
    assert len(files_in("out")) == 16
    for name, rows in tiles_of(x, y, 0.25).items():
        found = getattr(pd, f"read_{kind}")(f"out/{name.replace('_', '/')}.{kind}")
        assert list(found.n) == list(np.flatnonzero(around(name, x, y, 0.25, margin)))
        assert list(found.n[~found.withheld] if margin else found.n) == list(rows)


def test_the_grid_lies_in_the_crs_of_the_output(pinpoly):
    cloud = placed()
    flags = ("--grid", 50, "--to-crs", "EPSG:28992", "--scale", 0.5, "-o", "out/{x}_{y}.copc.laz")
    pinpoly.run("split", written(cloud, "in.laz"), *flags)
    expected = tiles_of(*np.round(moved(cloud.xyz[:, :2], 32631, 28992) * 2).T / 2, 50)
    found = {name[:-9]: laspy.read(f"out/{name}") for name in os.listdir("out")}
    assert {n: len(c.points) for n, c in found.items()} == {n: len(r) for n, r in expected.items()}


def test_polygons_divide_the_squares(pinpoly):
    cloud, shapes = survey(6), [shapely.box(0, 0, 60, 30), shapely.box(40, 20, 100, 45)]
    polygons = layer(shapes, name=["oak", "ash"])
    pinpoly.split(written(cloud, "in.laz"), polygons, "out/{name}/{x}_{y}.laz", "--grid", 50)
    assert len(files_in("out")) == 4
    x, y = cloud.xyz.T[:2]
    expected = inside(x, y, shapes[1:]) & (x < 50)
    assert np.array_equal(records(laspy.read("out/ash/0_0.laz")), records(cloud)[expected])


@pytest.mark.parametrize(("source", "out"), [("in.laz", "copc.laz"), ("in.csv", "parquet")])
def test_thousands_of_tiles_with_few_descriptors(pinpoly, source, out):
    cloud = survey(6, 20_000)
    cloud.write("in.laz")
    pd.DataFrame(cloud.xyz, columns=[*"xyz"]).to_csv("in.csv", index=False)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))}
    pinpoly.run("split", source, "--grid", 2, "-o", "out/{x}_{y}." + out, "--threads", 8, **limit)
    assert set(os.listdir("out")) == {f"{name}.{out}" for name in tiles_of(*cloud.xyz.T[:2], 2)}


@pytest.mark.parametrize(
    ("flags", "status", "saying"),
    [
        ("--grid 10 -o {x}.csv", 2, "needs {x} and {y}"),
        ("--grid 10 -o {x}_{y}_{name}.csv", 2, "--polygons is required"),
        ("--grid 10 --margin 11 -o ./", 2, "wider"),
        ("--grid 10 --margin 11 -o ./ --dry-run", 2, "wider"),
        ("--margin 1 -o ./", 2, "--grid"),
        ("-o ./", 2, "--grid"),
        ("--grid 1 -o {x}{y}.csv", 1, "two squares"),
        ("--grid 1e-9 -o ./", 1, "line 4: it lies too far out"),
    ],
)
def test_mistakes(pinpoly, flags, status, saying):
    Path("in.csv").write_text("x,y\n1,11\n11,1\n1e6,0\n")
    assert saying in pinpoly.run("split", "in.csv", *flags.split(), status=status).errors
    assert os.listdir() == ["in.csv"]
