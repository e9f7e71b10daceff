"""clip keeps the points inside, and --invert exactly the others."""

import gzip
import json
import subprocess
from pathlib import Path

import geopandas
import laspy
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from clouds import (
    SIDE,
    pieces_of,
    random_cloud,
    raw_vlrs,
    records,
    write_variable_chunks,
    written,
)
from scenes import check_header, inside, layer, shapes, survey
from tables import holders, places, trips, zones

from support import PROGRAM, TOWN, TOWN_LAYER, box, patch, warned, write_layer


@pytest.mark.parametrize("point_format", range(11))
@pytest.mark.parametrize(("given", "made"), ["ss", "sz", "zs", "zz"])
def test_lidar_is_partitioned(pinpoly, point_format, given, made):
    cloud = random_cloud(point_format, extra=[("tree", "u2")], seed=point_format, channels=1)
    cloud.Z = np.array(cloud.Z) // 4
    points = written(cloud, f"in.la{given}")
    cloud, polygons = laspy.read(points), shapes(point_format)
    within = inside(cloud.x, cloud.y, polygons)
    for flags, expected in ((), within), (("--invert",), ~within):
        report = pinpoly.clip(points, layer(polygons), f"out.la{made}", *flags, "--chunk-size", 700)
        assert np.array_equal(records(check_header(f"out.la{made}")), records(cloud)[expected])
        assert (report["matched"], report["rows"]) == (within.sum(), expected.sum())
        own = [vlr[2] for vlr in raw_vlrs(f"out.la{made}") if vlr[0] != "laszip encoded"]
        kept = [bytearray(vlr[2]) for vlr in raw_vlrs(points) if vlr[0] != "laszip encoded"]
        kept[0][54 + 3] &= ~6  # The extra field loses its minimum and maximum.
        kept[0][54 + 64 : 54 + 112] = bytes(48)
        assert own == kept


@pytest.mark.parametrize("point_format", [1, 7])
def test_laz_is_packed_anew_whatever_the_tuning(pinpoly, point_format):
    cloud = survey(point_format, 230_000)
    polygons = [shapely.box(-1, -1, 30, 101), shapely.box(40, 0, 100, 70)]
    made = set()
    for points in written(cloud, "in.las"), written(cloud, "in.laz"):
        for flags in ("--threads", 1), ("--threads", 5, "--chunk-size", 9999):
            pinpoly.clip(points, layer(polygons), "out.laz", *flags)
            made.add(Path("out.laz").read_bytes()[1000:])
    assert len(made) == 1
    expected = records(cloud)[inside(cloud.x, cloud.y, polygons)]
    assert np.array_equal(records(check_header("out.laz")), expected)


def test_text_keeps_its_bytes(pinpoly):
    head = b"# fixes\r\nlon;lat;note\r\n"
    rows = [b'4,1;52,1;"a\r\nb"\r\n', b"9;9;far\r\n", b";;none\r\n", b"4,4;52,4;both"]
    Path("in.csv").write_bytes(head + b"".join(rows))
    report = pinpoly.clip("in.csv", zones(), "out.csv")
    assert Path("out.csv").read_bytes() == head + rows[0] + rows[3]
    assert warned(report, "1 row without usable coordinates, left out")
    pinpoly.clip("in.csv", zones(), "out.csv.gz", "--invert")
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == head + rows[1] + rows[2]


@pytest.mark.parametrize("out", ["out.parquet", "out.arrow", "out.arrows"])
def test_tables_are_partitioned(pinpoly, out):
    points = places(3000)
    table = trips(points)
    pq.write_table(table, "in.parquet", row_group_size=400)
    within = np.array([bool(holders(*point)) for point in points])
    read = {"t": pq.read_table, "w": pa.ipc.open_file, "s": pa.ipc.open_stream}[out[-1]]
    for flags, expected in ((), within), (("--invert",), ~within):
        pinpoly.clip("in.parquet", zones(), out, *flags)
        result = read(out) if out.endswith("t") else read(out).read_all()
        assert (
            result.cast(table.schema)
            .to_pandas()
            .astype(str)
            .equals(table.filter(expected).to_pandas().astype(str))
        )


def test_a_geopackage_keeps_its_ids(pinpoly):
    points = geopandas.GeoSeries.from_xy([9, 4.4, 9, 4.1], [9, 52.4, 9, 52.1], crs=4326)
    points.to_file("in.gpkg")
    pinpoly.clip("in.gpkg", zones(), "out.gpkg")
    assert list(geopandas.read_file("out.gpkg", fid_as_index=True).index) == [2, 4]


@pytest.mark.parametrize(
    "out", ["o.las", "o.laz", "o.csv", "o.parquet", "o.arrow", "o.gpkg", "o.shp", "o.geojson"]
)
def test_an_empty_result_is_a_valid_file_and_a_warning(pinpoly, out):
    report = pinpoly.clip(TOWN, write_layer(box(0, 0, 1, 1)), out)
    assert warned(report, "lies in any polygon")
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "arrow": pd.read_feather}
    readers |= dict.fromkeys(["las", "laz"], lambda path: check_header(path).points)
    assert len(readers.get(out[2:], geopandas.read_file)(out)) == 0
    everything = write_layer(box(0, 0, 1e7, 1e7))
    assert warned(pinpoly.clip(TOWN, everything, out, "--invert"), "--invert leaves none")


@pytest.fixture(scope="module")
def quadtree(tmp_path_factory):
    """COPC of five levels, with 3,000 points in each of its 341 nodes."""
    keys = [(d, i, j, 0) for d in range(5) for i in range(2**d) for j in range(2**d)]
    cloud = survey(6, 3000 * len(keys), channels=1)
    level, column, row, _ = np.repeat(keys, 3000, axis=0).T
    random = np.random.default_rng(1)
    cloud.X = (column + random.random(len(row))) * SIDE * 100 / 2.0**level
    cloud.Y = (row + random.random(len(row))) * SIDE * 100 / 2.0**level
    cloud.Z = random.integers(0, 500, len(row))
    path = tmp_path_factory.mktemp("copc") / "in.copc.laz"
    write_variable_chunks(path, 6, pieces_of(cloud, [3000] * len(keys)), keys)
    patch(path, 179, "6d", SIDE, 0, SIDE, 0, SIDE, 0)
    return path, cloud


def bytes_read(*words):
    """By the kernel's count, to which a shell adds that of each child."""
    script = '"$@" && cat /proc/$$/io'
    done = subprocess.run(["sh", "-c", script, "sh", PROGRAM, *map(str, words)], stdout=-1)
    return int(done.stdout.split()[1])


def test_a_small_clip_of_copc_reads_little_and_stays_copc(pinpoly, quadtree):
    path, cloud = quadtree
    flags = ("--bbox", "20,20,24,24", "--overwrite", "-o")
    start_up = bytes_read("clip", written(random_cloud(6, 1), "one.laz"), *flags, "one_out.laz")
    own = bytes_read("clip", path, *flags, "out.copc.laz") - start_up
    assert 0 < own < 0.05 * path.stat().st_size

    expected = records(cloud)[inside(cloud.x, cloud.y, [shapely.box(20, 20, 24, 24)])]
    kept = check_header("out.copc.laz")
    assert np.array_equal(records(kept), expected)
    with laspy.CopcReader.open("out.copc.laz") as reader:
        found = reader.query(laspy.Bounds(np.array([20.0, 20]), np.array([22.0, 22])))
        times = reader.copc_info.gps_min, reader.copc_info.gps_max
    assert len(found) == ((kept.x <= 22) & (kept.y <= 22)).sum() > 0
    assert times == (kept.gps_time.min(), kept.gps_time.max())
    stages = [{"type": "readers.copc", "filename": "out.copc.laz"}, "pdal.las"]
    subprocess.run(["pdal", "pipeline", "-s"], input=json.dumps(stages).encode(), check=True)
    assert len(laspy.read("pdal.las").points) == len(expected)


def test_copc_inverted_emptied_and_split(pinpoly, quadtree):
    path, cloud = quadtree
    polygons = [shapely.box(0, 0, 97, 100), shapely.box(95, 0, 99, 9)]
    pinpoly.clip(path, layer(polygons), "out.copc.laz", "--invert")
    pinpoly.split(path, layer(polygons), "{polygon_id}.copc.laz", "--memory", "8M")
    pinpoly.clip(path, write_layer(box(500, 500, 501, 501)), "none.copc.laz")
    expected = {f"{i}": inside(cloud.x, cloud.y, [shape]) for i, shape in enumerate(polygons)}
    expected |= {"out": ~(expected["0"] | expected["1"]), "none": []}
    for name, chosen in expected.items():
        assert np.array_equal(records(check_header(f"{name}.copc.laz")), records(cloud)[chosen])
        with laspy.CopcReader.open(f"{name}.copc.laz") as reader:
            assert len(reader.query()) == np.sum(chosen)


def test_an_octree_that_lies_is_not_trusted(pinpoly, quadtree):
    path, cloud = quadtree
    Path("in.copc.laz").write_bytes(path.read_bytes())
    patch("in.copc.laz", 375 + 54, "d", 5000.0)  # The centre's X.
    report = pinpoly.clip("in.copc.laz", write_layer(box(20, 20, 24, 24)), "out.las")
    assert report["rows"] == inside(cloud.x, cloud.y, [shapely.box(20, 20, 24, 24)]).sum()


@pytest.mark.parametrize("form", ["columns", "covering", "native", "type"])
@pytest.mark.parametrize("verb", ["clip", "stats"])
def test_parquet_groups_are_passed_over_by_their_statistics(pinpoly, form, verb):
    x = np.linspace(0, 10, 1000)
    frame = geopandas.GeoDataFrame({"n": range(1000)}, geometry=shapely.points(x, x + 48), crs=4326)
    if form == "columns":
        pd.DataFrame({"lon": x, "lat": x + 48}).to_parquet("in.parquet", row_group_size=50)
    elif form == "type":
        options = {
            "USE_PARQUET_GEO_TYPES": "ONLY",
            "ROW_GROUP_SIZE": 50,
            "WRITE_COVERING_BBOX": "NO",
        }
        frame.to_file("in.parquet", driver="Parquet", layer_options=options)
    else:
        options = {"write_covering_bbox": form == "covering", "row_group_size": 50}
        encoding = "geoarrow" if form == "native" else "WKB"
        frame.to_parquet("in.parquet", geometry_encoding=encoding, **options)
    report = pinpoly.job(verb, "in.parquet", zones(), "out.parquet")
    assert (report["points"], report["chunks"], report["chunks_skipped"]) == (1000, 20, 18)
    assert report["matched"] == sum(bool(holders(lon, lon + 48)) for lon in x)
    assert b'bbox": [0' not in (pq.read_schema("out.parquet").metadata or {}).get(b"geo", b"")


def test_real_data(pinpoly, data):
    job = data / "lidar/delft_ahn3_1.laz", data / "lidar/delft_bgt.gpkg"
    assert pinpoly.clip(*job, "out.laz")["rows"] == len(check_header("out.laz").points) == 239_597
    assert pinpoly.clip(TOWN, TOWN_LAYER, "town.laz")["rows"] > 0
