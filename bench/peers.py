"""One peer's left join of trips to polygons, from file to file, as its documentation advises.

Usage: peers.py PEER POINTS POLYGONS OUT. Each reprojects the polygons, which is the cheaper way.
"""

import sys

from taxis import X, Y


def duckdb_join(points: str, polygons: str, out: str) -> None:
    import duckdb
    import pyogrio
    from duckdb_extensions import import_extension

    import_extension("spatial")
    crs = pyogrio.read_info(polygons)["crs"]
    duckdb.sql("load spatial; set preserve_insertion_order = false")
    duckdb.sql(f"""
        create table zones as
        select row_number() over () - 1 as polygon_id,
               st_transform(geom, '{crs}', 'EPSG:4326', always_xy := true)::geometry as geom
        from st_read('{polygons}')""")
    duckdb.sql(f"""
        copy (select trips.*, polygon_id from '{points}' trips
              left join zones on st_intersects(geom, st_point({X}, {Y}))) to '{out}'""")


def sedonadb_join(points: str, polygons: str, out: str) -> None:
    import geopandas
    import sedonadb

    zones = geopandas.read_file(polygons, columns=[]).to_crs(4326).reset_index(names="polygon_id")
    db = sedonadb.connect()
    db.create_data_frame(zones).to_view("zones")
    (db.read.csv if points.endswith(".csv") else db.read.parquet)(points).to_view("trips")
    joined = db.sql(f"""
        select trips.*, polygon_id from trips left join zones
        on st_intersects(st_setsrid(st_point("{X}", "{Y}"), 4326), geometry)""")
    (joined.to_csv if out.endswith(".csv") else joined.to_parquet)(out)


def geopandas_join(points: str, polygons: str, out: str) -> None:
    """In batches, as 20 M rows with their geometries do not fit in memory."""
    import geopandas
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet as pq

    zones = geopandas.read_file(polygons, columns=[]).to_crs(4326).rename_axis("polygon_id")
    text = points.endswith(".csv")
    if text:
        batches = pyarrow.csv.open_csv(points, pyarrow.csv.ReadOptions(block_size=1 << 27))
    else:
        batches = pq.ParquetFile(points).iter_batches(1_000_000)
    schema = (batches.schema if text else pq.read_schema(points)).append(
        pa.field("polygon_id", "i8")
    )
    with (pyarrow.csv.CSVWriter if text else pq.ParquetWriter)(out, schema) as writer:
        for batch in batches:
            places = geopandas.points_from_xy(batch[X].to_numpy(), batch[Y].to_numpy(), crs=4326)
            joined = geopandas.GeoDataFrame(geometry=places).sjoin(zones, how="left")
            ids = pa.array(joined["polygon_id"]).cast("i8")
            writer.write_batch(batch.take(joined.index.values).append_column("polygon_id", ids))


PEERS = {"DuckDB": duckdb_join, "SedonaDB": sedonadb_join, "GeoPandas": geopandas_join}

if __name__ == "__main__":
    PEERS[sys.argv[1]](*sys.argv[2:])
