"""Whatever was not asked for comes back as it was."""

import os
import shutil
import struct
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
import shapely
from clouds import (
    TRIANGLE,
    chunks,
    first_holder,
    holders,
    pieces_of,
    random_cloud,
    raw_vlrs,
    records,
    two_polygons,
    vlr,
    write_variable_chunks,
    written,
)

from support import box, field, patch, warned, write_layer

WRONG_COUNT = {"1.2-no-points.las", "1.2-with-color-clipped.las"}
DATA = Path(os.environ.get("PINPOLY_TEST_DATA") or "none")
REAL = sorted(str(path.relative_to(DATA)) for path in DATA.glob("l*/**/*.la[sz]"))


def kept_vlrs(path, *also_dropped):
    dropped = ("laszip encoded", "copc")
    return [v for v in raw_vlrs(path) if v[0] not in dropped and v[:2] not in also_dropped]


def fixed_header(path):
    """The header, without the fields that say where and how the points are stored."""
    raw = Path(path).read_bytes()
    header = bytearray(raw[: field(raw, 94, "H")])
    del header[227:247], header[96:107]
    return header


def read_real(path):
    if "compressor-version-1.2r0" in path.name:  # lazrs cannot, but it is a copy of this one.
        path = path.with_name("simple.las")
    if path.name == "bad_vlr_count.las":
        shutil.copyfile(path, "repaired.las")
        path = "repaired.las"
        patch(path, 100, "I", len(raw_vlrs(path)))
    return laspy.read(path)


@pytest.mark.parametrize("name", REAL or ["none"])
def test_real_files(pinpoly, data, name):
    path = data / name
    if path.name in WRONG_COUNT:
        pinpoly.refuses(path, two_polygons(), "out.las", saying="wrong point count")
        return
    cloud = read_real(path)
    x, y = np.array(cloud.x), np.array(cloud.y)
    middle = np.median(x) if len(x) else 0
    half = shapely.box(-1e8, -1e8, middle, 1e8)
    Path("half.csv").write_text(f'id,WKT\n1,"{shapely.to_wkt(half, -1)}"\n')
    ids = first_holder(x, y, [shapely.from_wkt(shapely.to_wkt(half, -1))])
    original = records(cloud)
    cloud.classification[ids == 0] = 17
    for out in ("out.las", "out.laz"):
        report = pinpoly.classify(path, "half.csv", out, "--class", 17)
        assert warned(report, "wrong VLR count") == (path.name == "bad_vlr_count.las")
        np.testing.assert_array_equal(records(laspy.read(out)), records(cloud))
        assert kept_vlrs(out) == kept_vlrs(path)
        assert fixed_header(out) == fixed_header(path)

        pinpoly.classify(path, "half.csv", out)
        tagged = laspy.read(out)
        np.testing.assert_array_equal(records(tagged)[:, :-4], original)
        np.testing.assert_array_equal(tagged.polygon_id, np.where(ids == 0, 1, -1))
        assert kept_vlrs(out, ("LASF_Spec", 4)) == kept_vlrs(path, ("LASF_Spec", 4))


@pytest.mark.parametrize("point_format", range(11))
@pytest.mark.parametrize("route", ["las las", "las laz", "laz las", "laz laz"])
def test_only_the_class_bits_change(pinpoly, point_format, route):
    source, target = (f"{i}.{extension}" for i, extension in enumerate(route.split()))
    # Readers disagree about compressed waveform fields when the channel changes.
    channels = 1 if point_format >= 9 else 4
    cloud = random_cloud(point_format, channels=channels, extra=[("height", "f4")])
    pinpoly.classify(written(cloud, source), two_polygons(), target, "--class", 6)
    cloud.classification[holders(cloud) >= 0] = 6
    np.testing.assert_array_equal(records(laspy.read(target)), records(cloud))
    assert kept_vlrs(target) == kept_vlrs(source)
    assert fixed_header(target) == fixed_header(source)


@pytest.mark.parametrize("point_format", range(11))
def test_las_to_laz_and_back_is_the_same_file(pinpoly, point_format):
    nowhere = write_layer(box(-9, -9, -8, -8))
    written(random_cloud(point_format, 50_001), "in.las")
    pinpoly.classify("in.las", nowhere, "middle.laz", "--class", 6)
    pinpoly.classify("middle.laz", nowhere, "out.las", "--class", 6)
    assert Path("out.las").read_bytes() == Path("in.las").read_bytes()


@pytest.mark.parametrize("extension", ["las", "laz"])
def test_las_1_5(pinpoly, extension):
    cloud = random_cloud(7, version="1.5")
    source, target = written(cloud, f"in.{extension}"), f"out.{extension}"
    pinpoly.classify(source, two_polygons(), target)
    out = laspy.read(target)
    np.testing.assert_array_equal(out.polygon_id, holders(cloud))
    np.testing.assert_array_equal(records(out)[:, :-4], records(cloud))
    assert str(out.header.version) == "1.5"
    assert fixed_header(target) == fixed_header(source)


@pytest.mark.parametrize("point_format", [1, 6])
def test_variable_chunks_keep_their_sizes(pinpoly, point_format):
    sizes = [1, 700, 2, 60_000, 1]
    cloud = random_cloud(point_format, sum(sizes))
    write_variable_chunks("in.laz", point_format, pieces_of(cloud, sizes))
    pinpoly.classify("in.laz", two_polygons(), "out.laz", "--class", 6)
    cloud.classification[holders(cloud) >= 0] = 6
    assert chunks("out.laz") == [chunk for _, chunk in pieces_of(cloud, sizes)]


def test_counts_beyond_32_bits(pinpoly):
    count = 2**32 + 5
    cloud = random_cloud(6, 1)
    cloud.evlrs.clear()
    patch(written(cloud, "in.las"), 247, "Q", count)
    os.truncate("in.las", os.path.getsize("in.las") + 30 * (count - 1))  # A sparse file.
    assert b"4,294,967,301" in pinpoly.run("info", "in.las").stdout


@pytest.mark.parametrize(("point_format", "crs"), [(1, "EPSG:28992"), (6, "EPSG:7415")])
def test_the_crs_comes_from_keys_or_compound_wkt(pinpoly, point_format, crs):
    cloud = random_cloud(point_format)
    cloud.header.add_crs(pyproj.CRS(crs))
    assert crs.encode() in pinpoly.run("info", written(cloud, "in.las")).stdout
    report = pinpoly.classify("in.las", write_layer(TRIANGLE, epsg=28992), "out.las", "--strict")
    assert report["matched"] == np.count_nonzero(holders(cloud) == 0)


def test_a_compound_crs_in_keys(pinpoly, data):
    text = pinpoly.run("info", data / "las-formats" / "32-1-472-150-76.laz").stdout.decode()
    assert "25832" in text
    assert "NN2000" in text


def test_internal_waveforms_move_with_their_pointer(pinpoly):
    waveforms = vlr("LASF_Spec", 65535, b"waves" * 50, extended=True)
    raw = bytearray(Path(written(random_cloud(4, version="1.3"), "in.las")).read_bytes())
    struct.pack_into("<Q", raw, 227, len(raw))
    raw[6] |= 2
    Path("in.las").write_bytes(raw + waveforms)
    for out, flags in ("a.las", ()), ("b.laz", ()), ("c.las", ("--point-format", 9)):
        pinpoly.classify("in.las", two_polygons(), out, *flags)
        result = Path(out).read_bytes()
        assert result[field(result, 227, "Q") :] == waveforms


def test_external_waveforms_follow_the_output(pinpoly):
    patch(written(random_cloud(4), "in.las"), 6, "H", 4)
    assert warned(pinpoly.classify("in.las", two_polygons(), "out.las"), "in.wdp")
    Path("in.wdp").write_bytes(b"waves")
    pinpoly.classify("in.las", two_polygons(), "out.las")
    assert Path("out.wdp").read_bytes() == b"waves"


def test_a_spatial_index_is_dropped(pinpoly):
    cloud = random_cloud(6)
    cloud.evlrs.insert(0, laspy.VLR("LAStools", 30, "index", b"LASX" * 5))
    pinpoly.classify(written(cloud, "in.laz"), two_polygons(), "out.laz")
    assert [(v.user_id, v.record_data) for v in laspy.read("out.laz").evlrs] == [
        ("survey", b"tail" * 9)
    ]


@pytest.mark.parametrize("bounds", [(0,) * 4, (-5, -6, -5, -6), (float("nan"),) * 4])
def test_wrong_header_bounds_change_no_answer(pinpoly, bounds):
    cloud = random_cloud(6)
    patch(written(cloud, "in.laz"), 179, "4d", *bounds)
    pinpoly.classify("in.laz", two_polygons(), "out.laz")
    np.testing.assert_array_equal(laspy.read("out.laz").polygon_id, holders(cloud))


@pytest.mark.parametrize("route", ["las las", "las laz", "laz laz"])
def test_tuning_changes_no_byte(pinpoly, route):
    source, target = (f"{i}.{extension}" for i, extension in enumerate(route.split()))
    written(random_cloud(6, 110_000), source)
    outputs = set()
    for flags in "", "--threads 1", "--threads 7 --chunk-size 333", "--chunk-size 9M --memory 1M":
        pinpoly.classify(source, two_polygons(), target, *flags.split())
        outputs.add(Path(target).read_bytes())
    assert len(outputs) == 1
