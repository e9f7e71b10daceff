"""A row for each polygon that holds a point."""

from pathlib import Path

import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import holders, places, trips, zones

from support import TOWN, TOWN_LAYER, box, write_layer


def test_text(pinpoly):
    Path("in.csv").write_bytes(b"x,y\r\n\r\n0,0\r\n4.1,52.1\r\n\r\n4.4,52.4")
    report = pinpoly.classify("in.csv", zones(), "out.csv", "--overlap", "all")
    expected = b"x,y,polygon_id\r\n\r\n0,0,\r\n4.1,52.1,0\r\n\r\n4.4,52.4,0\r\n4.4,52.4,1"
    assert Path("out.csv").read_bytes() == expected
    assert (report["points"], report["matched"], report["rows"]) == (3, 2, 4)


def test_tables(pinpoly):
    points = places(1000)
    table = trips(points).append_column("view", pa.array(["x" * 20] * 1000, pa.string_view()))
    with pa.ipc.new_file("in.arrow", table.schema) as writer:
        writer.write_table(table)
    pinpoly.classify("in.arrow", zones(), "out.arrow", "--overlap", "all")
    rows = zip(table.drop_columns("start").to_pylist(), points, strict=True)
    expected = [{**row, "polygon_id": i} for row, p in rows for i in holders(*p) or [None]]
    assert pa.ipc.open_file("out.arrow").read_all().drop_columns("start").to_pylist() == expected


def test_a_geopackages_ids_become_an_attribute(pinpoly):
    geopandas.GeoSeries.from_xy([4.4], [52.4], crs=4326).to_file("in.gpkg")
    pinpoly.classify("in.gpkg", zones(), "out.gpkg", "--overlap", "all")
    assert geopandas.read_file("out.gpkg")[["fid", "polygon_id"]].values.tolist() == [
        [1, 0],
        [1, 1],
    ]


def nested_boxes(count):
    """A point at x = k + 0.5 lies in boxes k and up."""
    return write_layer(*(box(0, 0, k + 1, 1) for k in range(count)))


@pytest.mark.parametrize("flags", ["", "--chunk-size 2 --threads 3"])
def test_long_rows_repeat_across_stretches(pinpoly, flags):
    rows = [f"{k + 0.5},0.5,{'a' * 400_000}" for k in (0, 99, 120, 3)]
    Path("in.csv").write_text("x,y,note\n\n" + "\n\n".join(rows))
    pinpoly.classify("in.csv", nested_boxes(100), "out.csv", "--overlap", "all", *flags.split())
    ids = range(100), [99], [""], range(3, 100)
    blocks = ["\n".join(f"{row},{i}" for i in some) for row, some in zip(rows, ids, strict=True)]
    same = Path("out.csv").read_text() == "x,y,note,polygon_id\n\n" + "\n\n".join(blocks)
    assert same


@pytest.mark.measures_resources
def test_memory_does_not_grow_with_the_pairs(pinpoly):
    k = np.arange(20_000) % 2000
    pq.write_table(pa.table({"x": k + 0.5, "y": np.full(len(k), 0.5)}), "in.parquet")
    flags = ("--overlap", "all", "--threads", 2)
    report = pinpoly.classify("in.parquet", nested_boxes(2000), "out.parquet", *flags)
    assert report["rows"] == (2000 - k).sum() > 20e6
    assert report["peak_memory"] < 400e6  # The rows themselves take 480 MB.
    ids = pq.ParquetFile("out.parquet").read(["polygon_id"])["polygon_id"].to_numpy()
    assert np.array_equal(ids, np.concatenate([np.arange(first, 2000) for first in k]))


def test_lidar_has_no_rows_to_repeat(pinpoly):
    pinpoly.refuses(TOWN, TOWN_LAYER, "out.laz", "--overlap", "all", saying=".parquet", status=2)
