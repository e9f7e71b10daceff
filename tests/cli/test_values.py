"""Values and their types pass through unchanged, or the loss is named."""

import datetime as dt
import decimal
import random
import struct
import uuid
from pathlib import Path

import duckdb
import laspy
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
from clouds import random_cloud, raw_vlrs, two_polygons, written
from tables import first_ids, places, zones

from support import warned

ROWS = 300
BOX = "POLYGON((0 0,100 0,100 100,0 100,0 0))"


def leaves(dice):
    """Pairs of a type, and a function that gives a random value of it."""
    text = lambda: "".join(dice.choices('aé漢 ,"\n', k=dice.choice([0, 3, 40])))  # noqa: E731
    word = lambda: dice.choice(["bus", "tram", "a ferry with a long name"])  # noqa: E731
    for bits in 8, 16, 32, 64:
        yield getattr(pa, f"uint{bits}")(), lambda n=bits: dice.getrandbits(n)
        yield getattr(pa, f"int{bits}")(), lambda n=bits: dice.getrandbits(n) - 2 ** (n - 1)
    yield from ((kind, dice.random) for kind in (pa.float16(), pa.float32(), pa.float64()))
    yield from ((kind, text) for kind in (pa.string(), pa.large_string(), pa.string_view()))
    for kind in pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(20):
        yield kind, lambda: dice.randbytes(20)
    for kind in pa.decimal32(9, 2), pa.decimal64(18, 2), pa.decimal128(28, 9), pa.decimal256(50, 3):
        digits = min(kind.precision, 27)
        yield kind, lambda k=kind, n=digits: decimal.Decimal(dice.randrange(10**n)).scaleb(-k.scale)
    for unit in "s", "ms", "us", "ns":
        for kind in pa.timestamp(unit), pa.timestamp(unit, "Asia/Tokyo"), pa.duration(unit):
            yield kind, lambda: dice.randrange(-(10**9), 10**9)
    for kind in pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.date32():
        yield kind, lambda: dice.randrange(86_400)
    yield pa.date64(), lambda: dice.randrange(30_000) * 86_400_000
    yield pa.bool_(), lambda: dice.random() < 0.5
    yield pa.null(), lambda: None
    yield pa.dictionary(pa.int8(), pa.string()), word
    yield pa.dictionary(pa.int32(), pa.string(), ordered=True), word
    yield pa.month_day_nano_interval(), lambda: (dice.randrange(9), 2, 3)


def nested(dice, kind, value):
    maybe = lambda: value() if dice.random() < 0.8 else None  # noqa: E731
    some = lambda: [maybe() for _ in range(dice.randrange(3))]  # noqa: E731
    return dice.choice(
        [
            (pa.list_(kind), some),
            (pa.large_list(kind), some),
            (pa.list_(kind, 2), lambda: [maybe(), maybe()]),
            (pa.struct({"a": kind, "b": pa.int8()}), lambda: {"a": maybe(), "b": 1}),
            (pa.map_(pa.string(), kind), lambda: [("k", maybe())]),
        ]
    )


def pyarrow_columns(dice):
    for kind, value in leaves(dice):
        for own, make in (kind, value), nested(dice, kind, value):
            nullable = not pa.types.is_fixed_size_list(own)
            yield pa.array(
                [None if nullable and dice.random() < 0.2 else make() for _ in range(ROWS)], own
            )
    numbers, words = pa.array(range(ROWS)), pa.array([f"{i // 7}" * 20 for i in range(ROWS)])
    yield pa.array([uuid.UUID(int=dice.getrandbits(128)).bytes for _ in range(ROWS)], pa.uuid())
    yield pa.array([f'{{"a": {i}}}' for i in range(ROWS)], pa.json_())
    yield pa.array([[i, None] for i in range(ROWS)], pa.list_view(pa.int32()))
    yield pa.compute.run_end_encode(words)
    kinds = pa.array([i % 2 for i in range(ROWS)], pa.int8())
    yield pa.UnionArray.from_sparse(kinds, [numbers, words])
    yield pa.UnionArray.from_dense(kinds, numbers.cast("int32"), [numbers, words])


def parquet_holds(column):
    try:
        pq.write_table(pa.table({"c": column}), "try.parquet")
        pq.read_table("try.parquet")
    except pa.ArrowException:
        return False
    return True


def by_pyarrow(base, kind, dice):
    columns = [c for c in pyarrow_columns(dice) if kind != "parquet" or parquet_holds(c)]
    for i, column in enumerate(columns):
        base = base.append_column(f"c{i}", column)
    if kind == "parquet":
        return pq.write_table(base, "in.parquet", row_group_size=110)
    with (pa.ipc.new_file if kind == "arrow" else pa.ipc.new_stream)(
        f"in.{kind}", base.schema
    ) as out:
        out.write_table(base, 110)


def by_polars(base, kind, dice):
    number = pl.int_range(ROWS) * dice.randrange(1, 99)
    word = pl.format("a word that is long {}", number % 5)
    frame = pl.from_arrow(base).with_columns(
        text=word,
        category=word.cast(pl.Categorical),
        choice=(number % 2).cast(pl.String).cast(pl.Enum(["0", "1"])),
        raw=word.cast(pl.Binary),
        words=pl.concat_list(word, word),
        categories=pl.concat_list(word, word).cast(pl.List(pl.Categorical)),
        pair=pl.concat_list(word, word).list.to_array(2),
        record=pl.struct(word=word, inner=pl.struct(word=word.cast(pl.Categorical))),
        price=number.cast(pl.Decimal(20, 3)),
        seen=number.cast(pl.Datetime("ns", "UTC")),
        took=number.cast(pl.Duration("us")),
        day=number.cast(pl.Date),
        hour=number.cast(pl.Time),
        nothing=None,
    )
    {"parquet": frame.write_parquet, "arrow": frame.write_ipc, "arrows": frame.write_ipc_stream}[
        kind
    ](f"in.{kind}")


def by_duckdb(base, kind, dice):
    n = f"(id * {dice.randrange(1, 99)})"
    columns = f"""md5({n}::text)::uuid, json_object('a', {n}), to_days({n}::int), {n}::hugeint,
        {n}::decimal(9, 2), {n}::decimal(18, 3), {n}::decimal(38, 9), id::usmallint,
        (id % 2)::text::enum('0', '1'), make_timestamp({n}), make_timestamp_ns({n}),
        to_timestamp({n}), '01:02:03.000004'::time, '01:02:03+00'::timetz, {n}::text::blob,
        [md5({n}::text)::uuid], {{'tags': json_object('a', {n})}}, map(['k'], [{n}]),
        [1, {n}]::int[2]"""
    rows = duckdb.from_arrow(base).select("*, " + columns)
    if kind == "parquet":
        return rows.write_parquet("in.parquet")
    table = rows.to_arrow_table()
    with (pa.ipc.new_file if kind == "arrow" else pa.ipc.new_stream)(
        f"in.{kind}", table.schema
    ) as out:
        out.write_table(table)


def as_spark(base, kind, dice):
    """Spark's forms: INT96, decimals as integers, and no stored Arrow schema."""
    times = [
        dt.datetime(dice.choice([1, 1600, 2020, 9999]), 5, 17, 1, 2, 3, 4) for _ in range(ROWS)
    ]
    prices = [decimal.Decimal(dice.randrange(10**9)) / 100 for _ in range(ROWS)]
    extra = {
        "seen": times,
        "visits": [[time, None] for time in times],
        "price": pa.array(prices, pa.decimal128(9, 2)),
        "total": pa.array(prices, pa.decimal128(18, 2)),
        "tags": pa.array([[("k", "v")]] * ROWS, pa.map_(pa.string(), pa.string())),
    }
    table = pa.table({**base.to_pydict(), **extra})
    pq.write_table(
        table, "in.parquet", flavor="spark", store_schema=False, store_decimal_as_integer=True
    )


def read(path):
    if path.endswith("parquet"):
        return pq.read_table(path, coerce_int96_timestamp_unit="us")
    return (pa.ipc.open_file if path.endswith("arrow") else pa.ipc.open_stream)(path).read_all()


def cells(column):
    """Comparable values. Python's times would lose nanoseconds."""
    return [str(pa.array([None])) if not cell.is_valid else repr(cell) for cell in column]


WRITERS = [
    (by, kind)
    for by in (by_pyarrow, by_polars, by_duckdb)
    for kind in ("parquet", "arrow", "arrows")
]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(("write", "kind"), [*WRITERS, (as_spark, "parquet")])
def test_every_type_comes_back(pinpoly, write, kind, seed):
    points = places(ROWS, seed)
    lon, lat = zip(*points, strict=True)
    write(pa.table({"id": range(ROWS), "lon": lon, "lat": lat}), kind, random.Random(seed))
    source, ids, layer = read(f"in.{kind}"), first_ids(points), zones()
    jobs = [
        ("classify", f"all.{kind}", f"all.{kind}", range(ROWS)),
        ("clip", f"kept.{kind}", f"kept.{kind}", [i for i in range(ROWS) if ids[i] is not None]),
        ("split", "{zone}." + kind, f"Noord.{kind}", [i for i in range(ROWS) if ids[i] == 0]),
    ]
    for verb, out, made, rows in jobs:
        report = pinpoly.job(verb, f"in.{kind}", layer, out)
        result = read(made)
        for field in source.schema:
            if not warned(report, f" {field.name}"):
                assert result[field.name].type == field.type, (verb, field.name)
                expected = cells(source[field.name])
                assert cells(result[field.name]) == [expected[i] for i in rows], (verb, field)
            else:
                expected = source[field.name].to_pylist()
                assert result[field.name].to_pylist() == [expected[i] for i in rows], (verb, field)
    assert (
        pinpoly.classify(f"in.{kind}", layer, "out.csv")["rows"]
        == len(pd.read_csv("out.csv"))
        == ROWS
    )


def test_polars_types_from_arrow_to_parquet(pinpoly):
    base = pa.table({"id": range(ROWS), "x": np.linspace(1, 199, ROWS), "y": [1.0] * ROWS})
    by_polars(base, "arrow", random.Random(1))
    pinpoly.clip("in.arrow", BOX, "out.parquet")
    assert (
        pl.read_parquet("out.parquet").rows()
        == pl.read_ipc("in.arrow").filter(pl.col("x") <= 100).rows()
    )


def test_stats_by_a_category_of_polars(pinpoly):
    frame = pl.DataFrame({"x": [1.0] * 3, "y": [1.0] * 3, "kind": ["bus", "tram", "bus"]})
    frame.cast({"kind": pl.Categorical}).write_ipc("in.arrow")
    pinpoly.stats("in.arrow", BOX, "out.csv", "--by", "kind")
    assert Path("out.csv").read_text() == "polygon_id,kind,count\n0,bus,2\n0,tram,1\n"


def test_logical_types_without_an_arrow_schema(pinpoly):
    columns = {"key": pa.array([bytes(16)], pa.uuid()), "tags": pa.array(["{}"], pa.json_())}
    pq.write_table(pa.table({"x": [1.0], "y": [1.0], **columns}), "in.parquet", store_schema=False)
    pinpoly.clip("in.parquet", BOX, "out.parquet")
    assert pq.ParquetFile("out.parquet").schema.equals(pq.ParquetFile("in.parquet").schema)
    pinpoly.clip("in.parquet", BOX, "out.arrow")
    assert read("out.arrow").schema.types[2:] == [pa.uuid(), pa.json_()]


def test_int96_keeps_its_nanoseconds(pinpoly):
    table = pa.table({"x": [1.0], "y": [1.0], "seen": pa.array([10**18 + 1], pa.timestamp("ns"))})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True)
    pinpoly.clip("in.parquet", BOX, "out.parquet")
    assert pq.read_table("out.parquet")["seen"].cast("int64").to_pylist() == [10**18 + 1]


@pytest.mark.parametrize(
    ("value", "kept", "out"),
    [
        (
            dt.datetime(2024, 3, 1, 1, 2, 3, 123456),
            dt.datetime(2024, 3, 1, 1, 2, 3, 123000),
            "o.gpkg",
        ),
        (decimal.Decimal("1234567890123456.78"), decimal.Decimal("1000000000000000.00"), "o.fgb"),
        (1.2345e-14, 0.25, "o.shp"),
    ],
)
def test_a_rounded_value_is_named(pinpoly, value, kept, out):
    for own, loses in (value, True), (kept, False):
        pq.write_table(pa.table({"x": [1.0], "y": [1.0], "v": [own]}), "in.parquet")
        assert warned(pinpoly.clip("in.parquet", BOX, out), "column 'v'") == loses


@pytest.mark.parametrize(("kind", "mark"), [("f4", -999.9), ("u2", 65535), ("i1", -128)])
def test_no_data_is_compared_in_the_type_of_its_field(pinpoly, kind, mark):
    cloud = random_cloud(6, 10)
    cloud.add_extra_dim(laspy.ExtraBytesParams("width", kind, no_data=[mark]))
    cloud.width = np.array([2] * 7 + [mark] * 3).astype(kind)
    pinpoly.stats(written(cloud, "in.las"), BOX, "out.csv", "--value", "width", "--keep-withheld")
    assert pd.read_csv("out.csv").loc[0, ["width_min", "width_max", "width_sum"]].tolist() == [
        2,
        2,
        14,
    ]
    assert warned(pinpoly.clip("in.las", BOX, "out.parquet"), "means no data")


def test_a_subset_claims_no_range_for_its_extra_bytes(pinpoly):
    raw = bytearray(Path(written(random_cloud(6, extra=[("width", "u2")]), "in.las")).read_bytes())
    at = raw.index(b"width") - 4
    raw[at + 3] |= 6
    struct.pack_into("<Q16xQ", raw, at + 64, 1, 99)
    Path("in.las").write_bytes(raw)
    for verb, bits in ("clip", 0), ("classify", 6):
        pinpoly.job(verb, "in.las", two_polygons(), "out.laz")
        descriptors = next(whole for user, _, whole in raw_vlrs("out.laz") if user == "LASF_Spec")
        assert descriptors[54 + 3] & 6 == bits


def test_text_is_never_written_as_invalid_utf8(pinpoly):
    frame = pyogrio.read_dataframe(zones()).assign(zone=["Liège", "Köln"])
    frame.set_geometry(frame.representative_point()).to_file("in.shp", encoding="latin1")
    Path("in.cpg").unlink()
    for out in "out.parquet", "out.csv", "out.gpkg":
        pinpoly.refuses("in.shp", "layer.geojson", out, saying=["'zone'", "--encoding"])
    pinpoly.classify("in.shp", "layer.geojson", "out.parquet", "--encoding", "windows-1252")
    assert pq.read_table("out.parquet")["zone"].to_pylist() == ["Liège", "Köln"]


@pytest.mark.measures_resources
@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("job", ["clip out.parquet", "split {polygon_id}.arrow"])
def test_wide_rows_stay_near_the_memory_limit(pinpoly, job, dictionary):
    texts = [f"{i:05}" * 4000 for i in range(20)] * 10
    rows = pa.table({"x": [1.0] * 200, "y": [1.0] * 200, "text": texts})
    with pq.ParquetWriter("in.parquet", rows.schema, use_dictionary=dictionary) as out:
        out.write_table(pa.concat_tables([rows] * 150))
    verb, out = job.split()
    report = pinpoly.job(verb, "in.parquet", BOX, out, "--memory", "100M")
    assert (report["rows"], report["peak_memory"] < 400e6) == (30_000, True)


@pytest.mark.measures_resources
@pytest.mark.parametrize(("count", "status"), [(2_400_000, 0), (2**24 + 1, 1)])
def test_very_many_categories(pinpoly, count, status):
    ones = np.ones(count, "f4")
    pq.write_table(pa.table({"x": ones, "y": ones, "id": np.arange(count)}), "in.parquet")
    words = ("stats", "in.parquet", "-p", BOX, "--by", "id", "--value", "x", "-o", "out.parquet")
    done = pinpoly.run(*words, status=status)
    if status == 1:
        assert "--by id has over 16,777,216" in done.errors
    else:
        found = pq.read_table("out.parquet")
        assert np.array_equal(found["id"], np.arange(count))
        assert np.array_equal(found["x_sum"], ones)
