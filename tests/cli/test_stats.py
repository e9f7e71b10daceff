"""stats equals pandas over the pairs that GEOS finds."""

import math
import os
import statistics
import tempfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from clouds import random_cloud, written
from scenes import layer, pairs, shapes, survey
from tables import zones

from support import STOPS, TOWN, TOWN_LAYER, box, field, patch, warned, write_layer

FIGURES = ["min", "max", "mean", "sum", "std"]


def expected_table(frame, polygons, values, by=None, percentiles=()):
    point, polygon = pairs(frame.x, frame.y, polygons)
    joined = frame.iloc[point].assign(polygon_id=polygon)
    groups = joined.groupby(["polygon_id", by] if by else "polygon_id", dropna=False)
    table = pd.DataFrame({"count": groups.size()})
    for value in values:
        for figure in FIGURES:
            table[f"{value}_{figure}"] = groups[value].agg(figure)
        for percent in percentiles:
            table[f"{value}_p{percent}"] = groups[value].quantile(percent / 100)
    table = pd.DataFrame({"polygon_id": range(len(polygons))}).merge(table.reset_index(), "left")
    return table.fillna({name: 0 for name in table if name == "count" or name.endswith("_sum")})


def frame_of(cloud, names=("x", "y", "z", "intensity", "gps_time", "classification", "withheld")):
    return pd.DataFrame({name: np.array(cloud[name]) for name in names})


def check(path, expected, rtol=1e-12):
    pd.testing.assert_frame_equal(pd.read_parquet(path), expected, check_dtype=False, rtol=rtol)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by", [None, "classification"])
@pytest.mark.parametrize(
    ("point_format", "kind"),
    [(1, "las"), (3, "laz"), (6, "laz"), (6, "csv"), (6, "parquet"), (6, "arrow"), (6, "gpkg")],
)
def test_every_format(pinpoly, seed, by, point_format, kind):
    cloud, polygons = survey(point_format, seed=seed), shapes(seed)
    pinpoly.clip(written(cloud, "all.las"), write_layer(box(-1, -1, 200, 200)), f"in.{kind}")
    values = ["z", "intensity"][: seed + 1]
    flags = [word for value in values for word in ("--value", value)] + ["--by", by] * bool(by)
    pinpoly.stats(f"in.{kind}", layer(polygons), "out.parquet", *flags, "--percentile", "0,50,99.5")
    frame = frame_of(cloud).query("withheld == 0")
    check("out.parquet", expected_table(frame, polygons, values, by, [0, 50, 99.5]))


def test_withheld_points_on_request(pinpoly):
    cloud, polygons = survey(7), shapes(1)
    pinpoly.stats(written(cloud, "in.laz"), layer(polygons), "out.parquet", "--keep-withheld")
    check("out.parquet", expected_table(frame_of(cloud), polygons, []))


def stats_of(pinpoly, values, *flags):
    table = pa.table({"x": [0.5] * len(values), "y": [0.5] * len(values), "v": values})
    pq.write_table(table, "in.parquet", row_group_size=len(values) // 7 + 1)
    pinpoly.stats("in.parquet", write_layer(box(0, 0, 1, 1)), "out.parquet", "--value", "v", *flags)
    return pq.read_table("out.parquet").to_pylist()[0]


@pytest.mark.parametrize("seed", range(6))
def test_sums_are_those_of_exact_arithmetic(pinpoly, seed):
    random = np.random.default_rng(seed)
    values = [
        4e8 + random.random(3000) * 1e-4,
        random.normal(size=3000) * 10.0 ** random.integers(-150, 150, 3000),
        np.r_[[1e100, -1e100] * 500, random.random(100), 0.0, -0.0],
        random.integers(-(2**52), 2**52, 3000) * 1.0,
        random.integers(-9, 9, 3000) * 5e-324,
        np.full(3000, -0.1),
    ][seed].tolist()
    row = stats_of(pinpoly, values)
    assert (row["v_min"], row["v_max"]) == (min(values), max(values))
    exact = math.fsum(values), statistics.mean(values), statistics.stdev(values)
    assert (row["v_sum"], row["v_mean"], row["v_std"]) == pytest.approx(exact, 1e-15, 0)
    assert stats_of(pinpoly, list(random.permutation(values)), "--threads", 3) == row


@pytest.mark.parametrize("error", [0.001, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_percentiles_keep_their_bound_in_any_order(pinpoly, error, seed):
    random = np.random.default_rng(seed)
    values = [random.normal(size=99_999), 3000 + random.random(99_999), -random.pareto(1, 99_999)]
    values, percents = values[seed], [0.1, 1, 25, 50, 90, 99.9]
    flags = ("--percentile", ",".join(map(str, percents)), "--percentile-error", error)
    row = stats_of(pinpoly, values, *flags)
    found = [row[f"v_p{percent}"] for percent in percents]
    assert found == pytest.approx(np.percentile(values, percents), abs=error * np.ptp(values))
    assert stats_of(pinpoly, np.sort(values), *flags, "--threads", 1) == row


def test_an_outlier_does_not_blur_the_rest(pinpoly):
    values = np.r_[np.random.default_rng(1).random(50_000), 1e9]
    assert stats_of(pinpoly, values, "--percentile", 50)["v_p50"] == pytest.approx(0.5, abs=0.01)


def test_chunks_and_threads_change_no_byte(pinpoly):
    points, polygons = written(survey(1, 120_000), "in.las"), layer(shapes(1))
    flags = ("--value", "z", "--value", "gps_time", "--percentile", 33, "--by", "user_data")
    made = set()
    for tuning in ("--threads", 1), ("--threads", 4, "--chunk-size", 313):
        pinpoly.stats(points, polygons, "out.csv", *flags, *tuning)
        made.add(Path("out.csv").read_bytes())
    assert len(made) == 1


def test_missing_values_and_text_categories(pinpoly):
    rows = ["4.1,52.1,1,b", "4.1,52.1,,b", "4.1,52.1,3,", "4.1,52.1,oops,007", "4.1,52.1,NA,b"]
    Path("in.csv").write_text("lon,lat,fare,kind\n" + "\n".join(rows))
    flags = ("--value", "fare", "--by", "kind", "--id", "zone")
    report = pinpoly.stats("in.csv", zones(), "out.csv", *flags)
    assert Path("out.csv").read_text().splitlines() == [
        "polygon_id,kind,count,fare_min,fare_max,fare_mean,fare_sum,fare_std",
        "Noord,007,1,,,,0,",
        "Noord,b,3,1,1,1,1,",
        "Noord,,1,3,3,3,3,",
        "Süd,,0,,,,0,",
    ]
    assert warned(report, "1 point with text in 'fare'")


def test_heights_of_geometries_and_partition_keys(pinpoly):
    for year, z in (2015, 1), (2016, 5):
        os.makedirs(f"in/year={year}")
        points = geopandas.GeoSeries.from_xy([4.1, 4.1], [52.1, 52.1], [z, z + 1], crs=4326)
        geopandas.GeoDataFrame(geometry=points).to_parquet(f"in/year={year}/0.parquet")
    pinpoly.stats("in", zones(), "out.parquet", "--value", "z", "--by", "year")
    table = pd.read_parquet("out.parquet").dropna()
    assert table[["year", "z_sum"]].values.tolist() == [[2015, 3], [2016, 11]]
    Path("in.csv").write_text("wkt\nPOINT Z (4.1 52.1 7)\nPOINT M (4.1 52.1 9)\n")
    pinpoly.stats("in.csv", zones(), "out.parquet", "--value", "z")
    assert pd.read_parquet("out.parquet").loc[0, ["count", "z_sum"]].tolist() == [2, 7]


def test_an_extra_fields_no_data_is_missing(pinpoly):
    pinpoly.classify(TOWN, TOWN_LAYER, "in.laz", "--where", "kind = 'water'", "--prefix", "p_")
    everything = write_layer(box(0, 0, 1e7, 1e7))
    pinpoly.stats("in.laz", everything, "out.parquet", "--value", "p_polygon_id")
    assert pd.read_parquet("out.parquet").p_polygon_id_mean.tolist() == [2]


@pytest.mark.parametrize("out", ["o.gpkg", "o.shp", "o.fgb", "o.geojson", "o.geoparquet"])
def test_a_layer_is_ready_for_a_map(pinpoly, out):
    pinpoly.stats(STOPS, TOWN_LAYER, out, "--field", "name", "--buffer", 1)
    result = (geopandas.read_parquet if out.endswith("parquet") else geopandas.read_file)(out)
    town = geopandas.read_file(TOWN_LAYER)
    assert (result.crs, list(result.name)) == (town.crs, list(town.name))
    assert result.geom_equals(town.geometry).all()
    assert result["count"].sum() > 0


def test_counts_past_2_to_the_32(pinpoly):
    """A sparse file, whose records are all zeros. Memory-backed storage reads those fastest."""
    count = 2**32 + 5
    cloud = random_cloud(0, 1, "1.4")
    cloud.evlrs.clear()
    cloud.header.offsets = np.array([0, 0, 2.5])
    start = field(Path(written(cloud, "in.las")).read_bytes(), 96, "I")
    patch("in.las", 107, "I", 0)
    patch("in.las", 235, "QIQ", 0, 0, count)
    with tempfile.NamedTemporaryFile(dir="/dev/shm" if os.path.isdir("/dev/shm") else ".") as file:
        file.write(Path("in.las").read_bytes()[:start])
        file.truncate(start + 20 * count)
        job = file.name, write_layer(box(-9, -1, 9, 90)), "out.csv", "--value", "z"
        report = pinpoly.stats(*job, "--keep-withheld", timeout=900)
    assert report["points"] == report["matched"] == count
    row = pd.read_csv("out.csv").iloc[0]
    assert (row["count"], row.z_sum, row.z_std) == (count, 2.5 * count, 0)


def test_refusals(pinpoly):
    def refuses(out, *flags, saying, status=1):
        pinpoly.refuses(TOWN, TOWN_LAYER, out, *flags, saying=saying, status=status, verb="stats")

    refuses("out.csv", "--value", "fare", saying=["no field 'fare'", "intensity"])
    refuses("out.csv", "--percentile", 50, saying="--value", status=2)
    refuses("out.csv", "--value", "z", "--percentile", 101, saying="0 to 100", status=2)
    refuses("out.csv", "--value", "z", "--value", "z", saying="z_min", status=2)
    refuses("out.laz", saying="writes a table", status=2)


def test_real_data(pinpoly, data):
    job = data / "points/nyc_taxi_pickups.parquet", data / "polygons/taxi_zones.shp"
    pinpoly.stats(*job, "out.parquet", "--value", "pickup_latitude")
    trips, polygons = pd.read_parquet(job[0]), geopandas.read_file(job[1])
    points = geopandas.points_from_xy(trips.pickup_longitude, trips.pickup_latitude, crs=4326)
    trips[["x", "y"]] = shapely.get_coordinates(points.to_crs(polygons.crs))
    check("out.parquet", expected_table(trips, polygons.geometry.values, ["pickup_latitude"]), 1e-9)
