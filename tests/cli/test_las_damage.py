"""Damage is repaired where its meaning is certain, and otherwise named, with nothing written."""

import random
from pathlib import Path

import laspy
import numpy as np
import pytest
from clouds import holders, random_cloud, records, two_polygons, written

from support import field, patch, warned

KINDS = [(1, "in.las"), (6, "in.las"), (1, "in.laz"), (6, "in.laz")]


def sample(point_format, name, count=3000):
    cloud = random_cloud(point_format, count)
    if cloud.evlrs:
        cloud.evlrs.clear()
    return cloud, bytearray(Path(written(cloud, name)).read_bytes())


@pytest.mark.parametrize(("point_format", "name"), KINDS)
@pytest.mark.parametrize("count", [0, 2000, 3500, 60_000, 2**32 - 1])
def test_a_wrong_count(pinpoly, point_format, name, count):
    sample(point_format, name)
    patch(name, *((247, "Q") if point_format == 6 else (107, "I")), count)
    pinpoly.refuses(name, two_polygons(), "out.laz", saying=[name, "point count"])


def test_a_count_that_one_stream_cannot_hold(pinpoly):
    """Times the record's size, this count is 0 in 64 bits."""
    name = written(random_cloud(1, version="1.4"), "in.laz")
    patch(name, field(Path(name).read_bytes(), 96, "I"), "Q", 0)
    patch(name, 107, "I", 0)
    patch(name, 247, "Q", 2**62)
    pinpoly.refuses(name, two_polygons(), "out.laz", saying=[name, "wrong point count"])


def test_two_counts_that_disagree(pinpoly):
    patch(written(random_cloud(1, version="1.4"), "in.las"), 107, "I", 17)
    assert warned(pinpoly.classify("in.las", two_polygons(), "out.las"), "two point counts")
    assert field(Path("out.las").read_bytes(), 107, "I") == 3000


@pytest.mark.parametrize(("point_format", "name"), KINDS)
@pytest.mark.parametrize("size", [0, 3, 100, 230, 400, 20_000])
def test_a_file_cut_short(pinpoly, point_format, name, size):
    Path(name).write_bytes(sample(point_format, name)[1][:size])
    pinpoly.refuses(name, two_polygons(), "out.las", saying=name)


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("fault", ["interrupted", "garbled", "offset at the end"])
def test_the_chunk_table_is_recovered(pinpoly, point_format, fault):
    cloud, raw = sample(point_format, "in.laz", 110_000)
    start = field(raw, 96, "I")
    table = field(raw, start, "Q")
    if fault == "interrupted":
        raw[start : start + 8], raw[table:] = start.to_bytes(8, "little"), b""
    elif fault == "garbled":
        raw[table + 4 : table + 8] = b"\xff" * 4
    else:
        raw[start : start + 8], raw[len(raw) :] = b"\xff" * 8, raw[start : start + 8]
    Path("in.laz").write_bytes(raw)
    report = pinpoly.classify("in.laz", two_polygons(), "out.laz", "--class", 6)
    assert warned(report, "chunk table") == (fault != "offset at the end")
    cloud.classification[holders(cloud) >= 0] = 6
    np.testing.assert_array_equal(records(laspy.read("out.laz")), records(cloud))


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("out", ["out.las", "out.laz"])
@pytest.mark.parametrize("fill", [b"\x00", b"\xff", b"\x5a"])
@pytest.mark.parametrize("at", [100, 2000])
def test_a_corrupt_chunk(pinpoly, point_format, out, fill, at):
    _, raw = sample(point_format, "in.laz")
    at += field(raw, 96, "I")
    raw[at : at + 512] = fill * 512
    Path("in.laz").write_bytes(raw)
    pinpoly.refuses("in.laz", two_polygons(), out, saying=["in.laz, byte", "chunk 1 of 1"])


@pytest.mark.parametrize(("point_format", "layer"), [(0, 0), (1, 0), (6, 0), (6, 1), (6, 8)])
@pytest.mark.parametrize("skip", [0, 50])
def test_erased_bytes_in_a_stream(pinpoly, point_format, layer, skip):
    cloud = random_cloud(point_format)
    cloud.Z = np.array(cloud.Z) % 100_000
    raw = bytearray(Path(written(cloud, "in.laz")).read_bytes())
    at = field(raw, 96, "I") + 8 + cloud.point_format.size
    if point_format == 6:
        at += 4 + 4 * 9 + sum(field(raw, at + 4 + 4 * i, "I") for i in range(layer))
    raw[at + skip : at + skip + 900] = b"\xff" * 900
    Path("in.laz").write_bytes(raw)
    pinpoly.refuses("in.laz", two_polygons(), "out.las", saying="chunk 1 of 1 is damaged")


def test_garbled_positions_in_a_real_layer(pinpoly, data):
    """About half of these leave the decoder with bytes to spare, which LASzip does not report."""
    files = data / "lidar/delft_ahn3_2.laz", data / "lidar/delft_bgt.gpkg"
    pinpoly.classify(*files, "in.laz", "--class", 6, "--point-format", 6)
    whole = Path("in.laz").read_bytes()
    for seed in range(10):
        at = field(whole, 96, "I") + 1000 + 999 * seed
        Path("in.laz").write_bytes(whole[:at] + random.Random(seed).randbytes(4) + whole[at + 4 :])
        pinpoly.refuses("in.laz", files[1], "out.laz", "--class", 9, saying="chunk 1 of")


@pytest.mark.parametrize("point_format", [3, 7])
@pytest.mark.parametrize("version", [0, 9])
def test_an_unknown_item_version(pinpoly, point_format, version):
    _, raw = sample(point_format, "in.laz")
    patch("in.laz", raw.index(b"laszip encoded") + 52 + 34 + 6 + 4, "H", version)
    pinpoly.refuses("in.laz", two_polygons(), "out.las", saying=f"item version {version}")


@pytest.mark.parametrize(
    ("offset", "kind", "value", "saying"),
    [
        (25, "B", 9, "version 1.9"),
        (94, "H", 10, "too small"),
        (96, "I", 2**32 - 1, "should start at byte"),
        (104, "B", 11, "format 11"),
        (104, "B", 0x86, "no VLR says how"),
        (105, "H", 3, "too small"),
        (131, "d", 0, "scale"),
        (155, "d", float("nan"), "offset"),
        (235, "Q", 2**63, "EVLR 1"),
        (243, "I", 2**32 - 1, "EVLR 2"),
        (247, "Q", 2**64 - 1, "wrong point count"),
        (375 + 20, "H", 65535, "runs into the points"),
    ],
)
def test_an_absurd_header(pinpoly, offset, kind, value, saying):
    patch(written(random_cloud(6), "in.las"), offset, kind, value)
    pinpoly.refuses("in.las", two_polygons(), "out.las", saying=["in.las", saying])


@pytest.mark.parametrize(("point_format", "name"), [*KINDS, (5, "in.laz"), (10, "in.laz")])
def test_random_damage_never_crashes(pinpoly, point_format, name):
    _, original = sample(point_format, name, 40)
    layer, dice = two_polygons(), random.Random(point_format)
    for turn in range(30):
        raw = original.copy()
        at, size = dice.randrange(90, len(raw)), dice.choice([1, 1, 4, 64])
        raw[at : at + size] = dice.choice([dice.randbytes(size), b"\xff" * size, bytes(size)])
        Path(name).write_bytes(raw)
        out = Path(f"{turn}.{dice.choice(['las', 'laz'])}")
        done = pinpoly.run("classify", name, "-p", layer, "-o", out, status=None)
        assert (done.returncode, out.exists()) in [(0, True), (1, False)], (turn, done.errors)
