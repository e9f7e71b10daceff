"""The language of --set, --filter and --measure, against DuckDB, and its messages."""

from pathlib import Path

import duckdb
import laspy
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clouds import random_cloud, two_polygons, written
from expressions import WORDS, Generator

from support import PROGRAM, snapshot

ROWS = 600


def with_nulls(random, values, kind=None):
    return pa.array(values, kind, mask=random.random(len(values)) < 0.15)


def table(seed):
    random = np.random.default_rng(seed)
    times = random.integers(-(10**9), 2 * 10**9, (2, ROWS)) * 10**6
    return pa.table(
        {
            "x": random.random(ROWS),
            "y": random.random(ROWS),
            "i": with_nulls(random, random.integers(-5, 9, ROWS)),
            "big": with_nulls(random, random.integers(-(2**55), 2**55, ROWS)),
            "r": with_nulls(random, random.integers(-8, 8, ROWS) / 2),
            "odd name": with_nulls(random, random.normal(0, 100, ROWS)),
            "b": with_nulls(random, random.random(ROWS) < 0.5),
            "s": with_nulls(random, random.choice(WORDS, ROWS)),
            "t": with_nulls(random, times[0], pa.timestamp("us")),
            "u": with_nulls(random, times[1] // 1000, pa.timestamp("ms")),
        }
    )


def by_duckdb(rows, expressions):
    database = duckdb.connect()
    database.execute("create macro nan_as_null(a) as nullif(a, 'nan'::double)")
    database.register("rows", rows)
    columns = ", ".join(f"{sql} as v{i}" for i, (_, sql) in enumerate(expressions))
    return database.execute(f"select {columns} from rows").to_arrow_table()


def rules_for(expressions):
    return [word for i, (text, _) in enumerate(expressions) for word in ("--set", f"v{i} = {text}")]


def classify(pinpoly, points, out, *flags, **options):
    return pinpoly.run("classify", points, "-o", out, "--overwrite", *flags, **options)


@pytest.mark.parametrize("seed", range(8))
def test_random_expressions_agree_with_duckdb(pinpoly, seed):
    names = {"int": ["i", "big"], "real": ["r", '"odd name"'], "bool": ["b"]}
    generator = Generator(seed, **names, text=["s"], time=["t", "u"])
    expressions = [generator.make(kind) for kind in [*generator.types, "bool", "real"] * 18]
    pq.write_table(rows := table(seed), "in.parquet")
    classify(pinpoly, "in.parquet", "out.parquet", *rules_for(expressions))
    found, expected = pq.read_table("out.parquet"), by_duckdb(rows, expressions)
    for i, (text, _) in enumerate(expressions):
        assert found[f"v{i}"].to_pylist() == expected[f"v{i}"].to_pylist(), text


@pytest.mark.parametrize("seed", range(12))
def test_random_expressions_on_the_emulated_device(pinpoly, seed):
    pinpoly.program = PROGRAM + "_emulated"
    cloud = random_cloud(6, ROWS, seed=seed)
    cloud.add_extra_dims(
        [laspy.ExtraBytesParams("i", "i2", no_data=[3]), laspy.ExtraBytesParams("r", "f8")]
    )
    random = np.random.default_rng(seed)
    cloud.i, cloud.r = random.integers(-5, 9, ROWS), random.choice([0, 0.5, -2.5, np.nan], ROWS)
    rows = {name: np.array(cloud[name], "i8") for name in ("intensity", "withheld")}
    rows |= {"i": pa.array(np.array(cloud.i, "i8"), mask=np.array(cloud.i) == 3)}
    rows |= {"r": pa.array(np.array(cloud.r), from_pandas=True), "z": np.array(cloud.z)}
    names = {"int": ["i", "intensity"], "real": ["r", "z"], "bool": ["(withheld = 1)"]}
    generator = Generator(seed, **names)
    expressions = [generator.make(kind) for kind in generator.types * 4]
    flags = ("--backend", "cuda", "--report", "-", *rules_for(expressions))
    report = classify(pinpoly, written(cloud, "in.laz"), "out.laz", *flags).stdout
    assert b'"chunks_finished_on_gpu": 1' in report
    found, expected = laspy.read("out.laz"), by_duckdb(pa.table(rows), expressions)
    for i, (text, _) in enumerate(expressions):
        values = np.array(found[f"v{i}"])
        null = {"u": 255, "i": -(2**63), "f": np.nan}[values.dtype.kind]
        wanted = [null if value is None else value for value in expected[f"v{i}"].to_pylist()]
        np.testing.assert_array_equal(values, np.array(wanted, values.dtype), text)


def values(pinpoly, text, rule, *flags):
    Path("in.csv").write_text(text)
    classify(pinpoly, "in.csv", "out.csv", "--set", f"new = {rule}", *flags)
    return list(pd.read_csv("out.csv", dtype=str, keep_default_na=False)["new"])


@pytest.mark.parametrize(
    ("cells", "rule", "expected"),
    [
        (["9007199254740993", ""], "v + 2", ["9007199254740995", ""]),
        (["9223372036854775807", "1"], "v > 9223372036854775806", ["true", "false"]),
        (["-9223372036854775808", "1"], "v + 1", ["-9223372036854775807", "2"]),
        (["7", "NA"], "v / 2", ["3.5", ""]),
        (["01234", "1234"], "v = '01234'", ["true", "false"]),
        (["2024-02-29 23:30:00", "2024-03-01T01:00:00+02:00"], "hour(v)", ["23", "23"]),
        (["2024-02-29 23:30:00", ""], "v + 1800.5", ["2024-03-01 00:00:00.5", ""]),
        (["2024-02-29 23:30:00", "2024-03-02 00:00:00"], "v < '2024-03-01'", ["true", "false"]),
        (["2024-02-29 23:30:00", ""], "date(v)", ["2024-02-29", ""]),
        (["=1+1", "a"], "v", ["'=1+1", "a"]),
        (["a", "b"], "'it''s, ''so'''", ["it's, 'so'"] * 2),
        (["9223372036854775807", "1"], "v + 1 where v < 5", ["", "2"]),
        (["1"] * 500 + ["2.5"], "v * 2", ["2"] * 500 + ["5"]),
    ],
)
def test_the_types_in_a_text_file(pinpoly, cells, rule, expected):
    assert values(pinpoly, "x,y,v\n" + "".join(f"1,2,{v}\n" for v in cells), rule) == expected


def test_text_among_numbers_is_counted(pinpoly):
    Path("in.csv").write_text("x,y,v\n1,1,1\n1,1,2\n1,1,three\n")
    assert (
        "1 point with text in 'v'" in classify(pinpoly, "in.csv", "o.csv", "--set", "w=v+1").errors
    )


def refusal(pinpoly, points, *flags, status, out="out.csv"):
    before = snapshot()
    errors = classify(pinpoly, points, out, *flags, status=status).errors
    assert snapshot() == before
    return errors


@pytest.mark.parametrize(
    ("rule", "marked", "saying", "status"),
    [
        ("w = fair * 2", "fair", "Did you mean 'fare'?", 1),
        ("w = fare + name", "name", "this is text, where a number is needed", 2),
        ("w = 1 where name > 5", "5", "where text is needed", 2),
        ("w = 1 where fare", "fare", "where a condition is needed", 2),
        ("w = hour(fare)", "fare", "where a time is needed", 2),
        ("w = flor(fare)", "flor", "Did you mean 'floor'?", 2),
        ("w = inside(rofs)", "inside(rofs)", "Did you mean 'roofs'?", 2),
        ("w = distance(roofs)", "distance(roofs)", "--roofs.nearest", 2),
        ("w = 1 where fare > 1 && fare < 3", "&&", "Write `and`", 2),
        ("w = 'é' = 'open", "'open", "never closed", 2),
        ("w = 3ft", "3ft", "not a number", 2),
        ("w = sum(fare)", "sum(fare)", "--measure", 2),
        ("w = date '1 May'", "'1 May'", "not a date", 2),
        ("fare = 1", "fare", "already has this column", 2),
        ("w = 9223372036854775807 + n", "w = 9223372036854775807 + n", "in.csv, line 3", 1),
    ],
)
def test_a_mistake_is_marked(pinpoly, rule, marked, saying, status):
    Path("in.csv").write_text("x,y,fare,name,n\n1,1,2.5,a,0\n20,20,3,b,1\n")
    flags = (
        "--with",
        f"roofs={two_polygons()}",
        "--set",
        rule,
        "--filter",
        "inside(roofs) or true",
    )
    errors = refusal(pinpoly, "in.csv", *flags, status=status)
    assert saying in errors
    lines = errors.splitlines()
    mark = next(i for i, line in enumerate(lines) if set(line) == {" ", "^"})
    assert lines[mark - 1][lines[mark].index("^") : len(lines[mark])] == marked
    if "line 3" not in saying:
        assert saying in refusal(pinpoly, "in.csv", *flags, "--dry-run", status=status)


def test_an_unknown_attribute(pinpoly):
    Path("in.csv").write_text("x,y\n1,1\n")
    flags = ("-p", two_polygons({"height": 1}, {"height": 2}), "--set", "h = polygon.hieght")
    assert "Did you mean 'height'?" in refusal(pinpoly, "in.csv", *flags, status=1)


@pytest.mark.parametrize(
    "text", ["(" * 5000 + "1", "not " * 4000 + "true", "1" + "+1" * 300, "1" + " " * 20_000]
)
def test_the_limits_of_an_expression(pinpoly, text):
    Path("in.csv").write_text("x,y\n1,1\n")
    assert "limit" in refusal(pinpoly, "in.csv", "--set", f"w = {text}", status=2)


def test_a_long_list(pinpoly):
    numbers = ",".join(map(str, range(0, 6000, 2)))
    assert values(pinpoly, "x,y,v\n1,1,5998\n1,1,77\n", f"v in ({numbers})") == ["true", "false"]


@pytest.mark.parametrize(
    ("point_format", "rule", "saying"),
    [
        (1, "class = 32", ["in.laz: --set gives 32", "0 to 31", "--point-format"]),
        (6, "class = intensity where intensity = 300", ["in.laz, point 8:", "gives 300"]),
        (6, "user_data = intensity / 8", ["point 8:", "gives 37.5", "round()"]),
        (6, "intensity = intensity - 1", ["point 1:", "gives -1"]),
        (6, "z = intensity * 1e5", ["point 8:", "-21474836.48 to 21474836.47"]),
        (6, "class = polygon.fid", ["gives null", "is not null"]),
        (1, "overlap = 1", ["--point-format 6"]),
        (6, "red = 1", ["--point-format 7"]),
    ],
)
def test_a_value_that_its_target_cannot_hold(pinpoly, point_format, rule, saying):
    cloud = random_cloud(point_format, 20)
    cloud.intensity = np.where(np.arange(20) == 7, 300, 0)
    flags = (written(cloud, "in.laz"), "-p", two_polygons(), "--set", rule)
    errors = refusal(pinpoly, *flags, status=1, out="out.laz")
    assert [part for part in saying if part not in errors] == []
