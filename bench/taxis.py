"""Taxi-like trips: real rows, drawn at random, with each pickup moved by some 50 m."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from common import data, work

X, Y = "startLon", "startLat"
LAYERS = {"zones": "polygons/taxi_zones.shp", "blocks": "polygons/nyc_blocks_2010.shp.zip"}
BATCH = 1_000_000


def trips(rows: int, extension: str) -> Path:
    """Return a file of all 21 columns, as pyarrow writes it by default."""
    path = work(f"trips_{rows}.{extension}")
    if path.exists():
        return path
    types = dict.fromkeys(("puLocationId", "doLocationId"), pa.int64())
    source = data("points/nyc_yellow_2016.csv")
    real = pyarrow.csv.read_csv(
        source, convert_options=pyarrow.csv.ConvertOptions(column_types=types)
    )
    random = np.random.default_rng(1)
    part = path.with_suffix(f".{extension}.part")
    if extension == "csv":
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        writer = pyarrow.csv.CSVWriter(part, real.schema, write_options=plain)
    else:
        writer = pq.ParquetWriter(part, real.schema)
    with writer:
        for first in range(0, rows, BATCH):
            batch = real.take(random.integers(0, len(real), min(BATCH, rows - first)))
            for name in X, Y:
                moved = batch[name].to_numpy() + random.normal(0, 0.0005, len(batch))
                batch = batch.set_column(real.schema.get_field_index(name), name, [moved.round(6)])
            writer.write_table(batch)
    return part.rename(path)
