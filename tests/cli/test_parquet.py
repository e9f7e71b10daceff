"""Parquet, GeoParquet and Arrow, as pyarrow, DuckDB and GeoPandas read them."""

import json
import random
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from tables import first_ids, places, trips, zones

from support import warned

POINTS = places(3000)
IDS = first_ids(POINTS)


def read(path):
    return pq.ParquetFile(path).read()


def check_added(out, table, ids=IDS):
    assert out["polygon_id"].to_pylist() == ids
    assert out.drop_columns("polygon_id").equals(table, check_metadata=True)


def column_chunks(path, columns):
    raw, metadata = Path(path).read_bytes(), pq.read_metadata(path)
    groups = [metadata.row_group(g) for g in range(metadata.num_row_groups)]
    chunks = [group.column(c) for group in groups for c in range(columns)]
    starts = [c.dictionary_page_offset or c.data_page_offset for c in chunks]
    return [raw[at : at + c.total_compressed_size] for at, c in zip(starts, chunks, strict=True)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"row_group_size": 700, "compression": {"lat": "zstd", "lon": "gzip"}},
        {"row_group_size": 700, "write_page_index": True, "data_page_size": 500},
        {"data_page_version": "2.0", "use_dictionary": False, "write_page_checksum": True},
        {"store_schema": False, "write_statistics": False},
    ],
)
def test_the_inputs_columns_are_copied_as_they_are(pinpoly, options):
    pq.write_table(trips(POINTS), "in.parquet", **options)
    pinpoly.classify("in.parquet", zones(), "out.parquet", "--strict")
    check_added(read("out.parquet"), read("in.parquet"))
    columns = pq.read_metadata("in.parquet").num_columns
    assert column_chunks("out.parquet", columns) == column_chunks("in.parquet", columns)
    same = "select trip, lat, stops, driver, epoch_ns(start), wait from '{}.parquet'"
    assert duckdb.sql(same.format("out")).fetchall() == duckdb.sql(same.format("in")).fetchall()
    found = duckdb.sql("select count(*) from 'out.parquet' where polygon_id = 1").fetchone()
    assert found == (IDS.count(1),)


def compact_integers(raw):
    """Decodes the zigzag number at every offset of Thrift's compact protocol."""
    for start in range(len(raw)):
        value = 0
        for i, byte in enumerate(raw[start : start + 5]):
            value |= (byte & 127) << (7 * i)
            if byte < 128:
                break
        yield value >> 1


def test_page_indexes_point_at_the_moved_pages(pinpoly):
    pq.write_table(trips(POINTS), "in.parquet", row_group_size=1500, write_page_index=True)
    pinpoly.classify("in.parquet", zones(), "out.parquet")
    metadata, raw = pq.read_metadata("out.parquet"), Path("out.parquet").read_bytes()
    group = [metadata.row_group(1).column(c) for c in range(metadata.num_columns)]
    assert all(column.has_offset_index for column in group)
    end = group[-1].dictionary_page_offset + group[-1].total_compressed_size
    indexes = raw[end : -8 - metadata.serialized_size]
    assert {column.data_page_offset for column in group} <= set(compact_integers(indexes))


def test_bloom_filters_still_answer(pinpoly):
    table = pa.table({"k": [i % 7 * 2 for i in range(3000)], "x": [4.1] * 3000, "y": [52.1] * 3000})
    duckdb.from_arrow(pa.concat_tables([table] * 50)).write_parquet("in.parquet")
    pinpoly.classify("in.parquet", zones(), "out.parquet")
    probe = "select bloom_filter_excludes from parquet_bloom_probe('out.parquet', 'k', {})"
    assert duckdb.sql(probe.format(3)).fetchall() == [(True,), (True,)]
    assert duckdb.sql(probe.format(4)).fetchall() == [(False,), (False,)]


def test_a_row_group_larger_than_a_slot(pinpoly):
    lon, lat = np.tile(np.array(POINTS).T, 800)
    with pq.ParquetWriter("in.parquet", pa.schema({"lon": "f8", "lat": "f8"})) as writer:
        for count in 10, 0, 2_399_990:
            writer.write_table(pa.table({"lon": lon[:count], "lat": lat[:count]}), 10**7)
    outputs = set()
    for flags in "", "--threads 1 --chunk-size 99":
        pinpoly.classify("in.parquet", zones(), "out.parquet", *flags.split())
        outputs.add(Path("out.parquet").read_bytes())
    check_added(read("out.parquet"), read("in.parquet"), IDS[:10] + (IDS * 800)[:2_399_990])
    assert len(outputs) == 1


def test_no_rows(pinpoly):
    pq.write_table(trips(POINTS).slice(0, 0), "in.parquet")
    assert warned(pinpoly.classify("in.parquet", zones(), "out.parquet"), "no points")
    check_added(read("out.parquet"), read("in.parquet"), [])


@pytest.mark.parametrize("kind", ["float", "decimal(9,6)", "varchar"])
def test_coordinates_of_other_types_with_nulls(pinpoly, kind):
    rows = "values (4.1, 52.1), (null, 52.1), (4.9, 52.9)"
    query = f"select a::{kind} as lon, b::{kind} as lat from ({rows}) t(a, b)"
    duckdb.sql(query).write_parquet("in.parquet")
    report = pinpoly.classify("in.parquet", zones(), "out.parquet")
    check_added(read("out.parquet"), read("in.parquet"), [0, None, 1])
    assert warned(
        report, "1 row without usable coordinates, kept as unmatched; the first is on row 2"
    )


def frame(crs=28992):
    shapes = [*shapely.points(POINTS), None, shapely.Point()]
    data = {"lon": 0.0, "lat": 0.0, "n": range(len(shapes))}
    return geopandas.GeoDataFrame(data, geometry=shapes, crs=4326).to_crs(crs)


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
@pytest.mark.parametrize("flags", ["", "--overlap all --where zone='Noord'"])
def test_geoparquet(pinpoly, encoding, flags):
    frame().to_parquet("in.parquet", geometry_encoding=encoding, write_covering_bbox=True)
    pinpoly.classify("in.parquet", zones(), "out.parquet", *flags.split())
    out = geopandas.read_parquet("out.parquet")
    expected = [-1 if i is None or (flags and i == 1) else i for i in [*IDS, None, None]]
    assert list(out.pop("polygon_id").fillna(-1)) == expected
    assert out.crs == 28992
    assert out.equals(geopandas.read_parquet("in.parquet"))


def test_parquets_own_geometry_type(pinpoly):
    texts = pa.table({"wkt": [f"POINT ({lon} {lat})" for lon, lat in POINTS]})
    source = duckdb.from_arrow(texts).query("t", "select wkt::geometry as place from t")
    duckdb.sql(f"copy ({source.sql_query()}) to 'in.parquet' (geoparquet_version 'none')")
    assert b"geo" not in (pq.read_metadata("in.parquet").metadata or {})
    pinpoly.classify("in.parquet", zones(), "out.parquet", "--strict")
    assert "Geometry" in str(pq.read_metadata("out.parquet").schema.column(0).logical_type)
    assert read("out.parquet")["polygon_id"].to_pylist() == IDS


def test_wkb_of_every_dialect(pinpoly):
    point = shapely.set_srid(shapely.Point(4.1, 52.1, 7), 4326)
    good = [
        shapely.to_wkb(point, byte_order=0, include_srid=True),
        shapely.to_wkb(point, flavor="iso"),
        shapely.MultiPoint([point]).wkb,
    ]
    bad = [good[1][:15], b"", point.buffer(0.01).wkb, shapely.MultiPoint([point, point]).wkb]
    pq.write_table(pa.table({"geom": good + bad}), "in.parquet")
    assert warned(pinpoly.classify("in.parquet", zones(), "out.parquet"), "4 rows without usable")
    assert read("out.parquet")["polygon_id"].to_pylist() == [0] * 3 + [None] * 4


def test_sparks_schema_gains_the_columns(pinpoly):
    key = "org.apache.spark.sql.parquet.row.metadata"
    table = pa.table({"x": [4.1], "y": [52.1]}, metadata={key: '{"type":"struct","fields":[]}'})
    pq.write_table(table, "in.parquet")
    pinpoly.classify("in.parquet", zones(), "out.parquet", "--field", "zone")
    fields = json.loads(pq.read_metadata("out.parquet").metadata[key.encode()])["fields"]
    assert [(f["name"], f["type"]) for f in fields] == [("polygon_id", "long"), ("zone", "string")]


def write_partitions():
    table = trips(POINTS)
    parts = {"year=2025/city=Den%20Haag": table[:1000], "year=2026/city=Delft": table[1000:]}
    for folder, part in parts.items():
        Path("in", folder).mkdir(parents=True)
        pq.write_table(part, f"in/{folder}/part.parquet", row_group_size=400)
    Path("in/_SUCCESS").touch()
    return list(parts)


def test_a_folder_to_a_folder(pinpoly):
    first, second = write_partitions()
    assert pinpoly.classify("in", zones(), "out/", "--strict")["points"] == 3000
    for folder, ids in (first, IDS[:1000]), (second, IDS[1000:]):
        check_added(read(f"out/{folder}/part.parquet"), read(f"in/{folder}/part.parquet"), ids)
    assert len(list(Path("out").rglob("*"))) == 6
    pinpoly.refuses("in", zones(), "out/", saying="--overwrite")
    pinpoly.refuses("in", zones(), "in/new/", saying="within the input", status=2)
    pinpoly.refuses("in", zones({"city": 1}), "more/", "--field", "city", saying="--prefix")


def test_a_folder_to_one_file(pinpoly):
    write_partitions()
    pinpoly.classify("in", zones(), "out.parquet")
    out = read("out.parquet")
    assert out["year"].to_pylist() == [2025] * 1000 + [2026] * 2000
    assert out["city"][0].as_py() == "Den Haag"
    assert out["polygon_id"].to_pylist() == IDS
    assert out["stops"].equals(trips(POINTS)["stops"])


def test_a_bad_file_in_a_folder_leaves_nothing(pinpoly):
    path = Path("in", write_partitions()[1], "part.parquet")
    at = pq.read_metadata(path).row_group(2).column(1).dictionary_page_offset
    raw = path.read_bytes()
    path.write_bytes(raw[:at] + b"\xff" * 40 + raw[at + 40 :])
    pinpoly.refuses("in", zones(), "out/", saying=str(path))


def ipc_bytes(table, new_writer, **options):
    sink = pa.BufferOutputStream()
    with new_writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 700)
    return sink.getvalue().to_pybytes()


def test_arrow_files(pinpoly):
    Path("in.arrow").write_bytes(ipc_bytes(trips(POINTS), pa.ipc.new_file, compression="zstd"))
    pinpoly.classify("in.arrow", zones(), "out.feather")
    check_added(pa.ipc.open_file("out.feather").read_all(), trips(POINTS))


@pytest.mark.parametrize("new_writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_through_pipes(pinpoly, new_writer):
    table = trips(POINTS).append_column("view", pa.array(["x" * 20] * 3000, pa.string_view()))
    raw = ipc_bytes(table, new_writer)
    out = pinpoly.run("classify", "-", "-p", zones(), "-o", "-", input=raw).stdout
    check_added(pa.ipc.open_stream(out).read_all(), table)


@pytest.mark.parametrize("interleaved", [True, False])
def test_geoarrow_points(pinpoly, interleaved):
    table = pa.table(frame().to_arrow(geometry_encoding="geoarrow", interleaved=interleaved))
    Path("in.arrows").write_bytes(ipc_bytes(table, pa.ipc.new_stream))
    pinpoly.classify("in.arrows", zones(), "out.arrows")
    assert pa.ipc.open_stream("out.arrows").read_all()["polygon_id"].to_pylist()[:3000] == IDS


@pytest.mark.parametrize("name", ["in.parquet", "in.arrow", "in.arrows"])
def test_damage_never_crashes_or_passes_for_whole(pinpoly, name):
    table = trips(POINTS[:20])
    pq.write_table(table, "in.parquet", write_page_index=True)
    Path("in.arrow").write_bytes(ipc_bytes(table, pa.ipc.new_file))
    Path("in.arrows").write_bytes(ipc_bytes(table, pa.ipc.new_stream))
    whole, layer, dice = Path(name).read_bytes(), zones(), random.Random(5)
    out = name.replace("in.", "out.")
    for size in 0, 6, len(whole) // 2, len(whole) - 8:
        Path(name).write_bytes(whole[:size])
        pinpoly.refuses(name, layer, out, "--strict", saying=name)
    for turn in range(40):
        raw = bytearray(whole)
        raw[dice.randrange(len(raw))] = dice.choice([0, 127, 255])
        Path(name).write_bytes(raw)
        done = pinpoly.run("classify", name, "-p", layer, "-o", f"{turn}{out}", status=None)
        assert (done.returncode == 0) == Path(f"{turn}{out}").exists(), (turn, done.errors)
        assert done.returncode >= 0, turn


def test_refusals(pinpoly):
    nested = pa.array([1])
    for _ in range(40):
        nested = pa.StructArray.from_arrays([nested], ["a"])
    two = {f"{end}_{axis}": [1.0] for end in ("pickup", "dropoff") for axis in ("lon", "lat")}
    for columns, saying in [
        (two, "--x 'dropoff_lon' --y 'dropoff_lat'"),
        ({"x": [1], "y": [1], "POLYGON_ID": [1]}, "--prefix"),
        ({"x": [1], "y": [1], "deep": nested}, "nested more than 32"),
    ]:
        pq.write_table(pa.table(columns), "in.parquet")
        pinpoly.refuses("in.parquet", zones(), "out.parquet", saying=saying)
    pinpoly.refuses("-", zones(), "out.parquet", saying="standard input", input=b"PAR1....")
