"""Classes, flags, point formats and extra bytes."""

import csv
import subprocess
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from clouds import chunks, holders, random_cloud, records, two_polygons, written

from support import box, warned, write_layer


def test_class_from_an_attribute_and_class_outside(pinpoly):
    cloud = random_cloud(1)
    layer = two_polygons({"cls": 6}, {"cls": 9})
    flags = ("--class-from", "cls", "--class-outside", 1)
    pinpoly.classify(written(cloud, "in.las"), layer, "out.las", *flags)
    cloud.classification = np.array([6, 9, 1])[holders(cloud)]
    np.testing.assert_array_equal(records(laspy.read("out.las")), records(cloud))


def test_class_map_leaves_other_values_alone(pinpoly):
    cloud = random_cloud(6)
    layer = two_polygons({"kind": "road"}, {"kind": "open water"})
    flags = ("--class-from", "kind", "--class-map", "building=6, open water=209")
    report = pinpoly.classify(written(cloud, "in.laz"), layer, "out.laz", *flags)
    cloud.classification[holders(cloud) == 1] = 209
    np.testing.assert_array_equal(records(laspy.read("out.laz")), records(cloud))
    assert warned(report, "'building'")


@pytest.mark.parametrize(
    ("point_format", "flag"),
    [(f, flag) for f in (1, 6) for flag in ("withheld", "synthetic", "keypoint")]
    + [(6, "overlap")],
)
def test_set_flag(pinpoly, point_format, flag):
    cloud = random_cloud(point_format)
    pinpoly.classify(written(cloud, "in.laz"), two_polygons(), "out.laz", "--set-flag", flag)
    cloud[flag.replace("keypoint", "key_point")][holders(cloud) >= 0] = 1
    np.testing.assert_array_equal(records(laspy.read("out.laz")), records(cloud))


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--class 64", ["class 64", "--point-format 7"]),
        ("--class-outside 32", ["class 32", "--point-format 7"]),
        ("--class-from cls", ["feature 1", "class 64", "--point-format 7"]),
        ("--class-from kind", ["'road'", "--class-map"]),
        ("--class-from share", ["2.5 is not a class"]),
        ("--set-flag overlap", ["--point-format 7"]),
        ("--point-format 6", ["would lose", "--point-format 7"]),
        ("--field intensity", ["standard field", "--prefix"]),
    ],
)
def test_a_value_that_does_not_fit(pinpoly, flags, saying):
    layer = two_polygons({"cls": 2, "kind": "road", "share": 2.5, "intensity": 1}, {"cls": 64})
    source = written(random_cloud(3), "in.las")
    pinpoly.refuses(source, layer, "out.las", *flags.split(), saying=saying)


@pytest.mark.parametrize(("old", "new"), [(0, 6), (1, 6), (2, 7), (3, 8), (4, 9), (5, 10), (6, 8)])
def test_point_format_upgrade(pinpoly, old, new):
    cloud = random_cloud(old, extra=[("height", "f4")])
    cloud.header.add_crs(pyproj.CRS(32631))
    flags = ("--point-format", new, "--class", 200)
    pinpoly.classify(written(cloud, "in.laz"), two_polygons(), "out.laz", *flags)
    out = laspy.read("out.laz")
    assert (out.point_format.id, str(out.header.version)) == (new, "1.4")
    assert out.header.global_encoding.wkt
    assert out.header.parse_crs().to_epsg() == 32631
    returns = np.bincount(cloud.return_number, minlength=16)[1:]
    np.testing.assert_array_equal(out.header.number_of_points_by_return, returns)
    expected = np.where(holders(cloud) >= 0, 200, cloud.classification)
    np.testing.assert_array_equal(out.classification, expected)
    for name in set(cloud.point_format.dimension_names) - {"classification", "scan_angle_rank"}:
        assert np.array(out[name]).tobytes() == np.array(cloud[name]).tobytes(), name
    if old < 6:
        np.testing.assert_allclose(out.scan_angle * 0.006, cloud.scan_angle_rank, atol=0.003)


def test_fields_are_wide_enough_and_follow_the_existing_ones(pinpoly):
    cloud = random_cloud(1, extra=[("height", "f4"), ("normal", "3i2")])
    layer = two_polygons(
        {"key": 2**53 + 1, "level": -1, "share": 0.1}, {"key": 5, "level": 3, "share": None}
    )
    flags = ("--id", "key", "--field", "level", "--field", "share")
    pinpoly.classify(written(cloud, "in.laz"), layer, "out.laz", *flags)
    out, ids = laspy.read("out.laz"), holders(cloud)
    names = list(out.point_format.extra_dimension_names)
    assert names == ["height", "normal", "polygon_id", "level", "share"]
    np.testing.assert_array_equal(records(out)[:, :38], records(cloud))
    np.testing.assert_array_equal(out.polygon_id, np.array([2**53 + 1, 5, -1])[ids])
    np.testing.assert_array_equal(out.level, np.array([-1, 3, -(2**31)])[ids])
    np.testing.assert_array_equal(out.share, np.array([0.1, np.nan, np.nan])[ids])


@pytest.mark.parametrize("point_format", [1, 6])
def test_pdal_reads_the_fields_by_name(pinpoly, point_format):
    cloud = random_cloud(point_format, 500)
    layer = two_polygons({"share": 0.25}, {"share": 7.5})
    pinpoly.classify(written(cloud, "in.laz"), layer, "out.laz", "--field", "share")
    command = "pdal translate out.laz out.csv --readers.las.use_eb_vlr=true"
    subprocess.run(command.split(), check=True)
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [float(row["polygon_id"]) for row in rows] == list(holders(cloud))
    assert {row["share"] for row in rows if float(row["polygon_id"]) == 1} == {"7.500"}


def test_text_becomes_codes_with_a_legend(pinpoly):
    cloud = random_cloud(6)
    names = ["Zoë, north", "=east"]
    layer = two_polygons(*({"name": name} for name in names))
    pinpoly.classify(written(cloud, "in.laz"), layer, "out.laz", "--id", "name")
    rows = csv.DictReader(Path("out.legend.csv").read_text().splitlines())
    legend = {int(row["code"]): row["value"] for row in rows if row["field"] == "polygon_id"}
    found = [legend.get(code) for code in laspy.read("out.laz").polygon_id]
    assert found == [[names[0], "'=east", None][i] for i in holders(cloud)]


@pytest.mark.parametrize("name", ["in.las", "in.laz"])
@pytest.mark.parametrize("point_format", [1, 6])
def test_running_again_replaces_our_field(pinpoly, name, point_format):
    cloud = random_cloud(point_format, extra=[("height", "f4")])
    earlier = write_layer((box(0, 0, 50, 50), {"key": 2**40, "level": 4}), path="earlier.geojson")
    pinpoly.classify(written(cloud, name), earlier, "once.laz", "--id", "key", "--field", "level")
    pinpoly.classify("once.laz", two_polygons(), "twice.laz")
    out = laspy.read("twice.laz")
    assert list(out.point_format.extra_dimension_names) == ["height", "level", "polygon_id"]
    np.testing.assert_array_equal(records(out)[:, :-8], records(cloud))
    np.testing.assert_array_equal(out.level, laspy.read("once.laz").level)
    np.testing.assert_array_equal(out.polygon_id, holders(cloud))


def test_a_field_of_another_program_is_never_replaced(pinpoly):
    cloud = random_cloud(6, extra=[("polygon_id", "u2")])
    pinpoly.refuses(written(cloud, "in.las"), two_polygons(), "out.las", saying="--prefix")
    pinpoly.classify("in.las", two_polygons(), "out.las", "--prefix", "new_")
    out = laspy.read("out.las")
    np.testing.assert_array_equal(out.polygon_id, cloud.polygon_id)
    np.testing.assert_array_equal(out.new_polygon_id, holders(cloud))


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("point_format", range(6, 11))
@pytest.mark.parametrize("flags", ["--class 6", "--set-flag withheld", "--field share"])
def test_a_splice_equals_a_full_encoding(pinpoly, channels, point_format, flags):
    """From LAS, LASzip encodes every layer. From LAZ, pinpoly's own coder encodes the new ones."""
    cloud = random_cloud(point_format, 53_000, channels=channels, extra=[("height", "u1")])
    cloud.classification = np.array(cloud.classification) % 5 * 50
    nowhere = write_layer(box(-9, -9, -8, -8), path="nowhere.geojson")
    pinpoly.classify(written(cloud, "in.las"), nowhere, "in.laz", "--class", 1)
    layer = two_polygons({"share": 0.1}, {"share": 1e9})
    pinpoly.classify("in.las", layer, "full.laz", *flags.split())
    pinpoly.classify("in.laz", layer, "spliced.laz", *flags.split())
    assert chunks("spliced.laz") == chunks("full.laz")
    if point_format < 9:
        assert chunks("spliced.laz") == chunks(written(laspy.read("full.laz"), "lazrs.laz"))


@pytest.mark.parametrize("point_format", [1, 6])
def test_a_chunk_that_does_not_change_is_copied(pinpoly, point_format):
    written(random_cloud(point_format, 110_000), "in.laz")
    pinpoly.classify("in.laz", write_layer(box(50, 0, 60, 100)), "out.laz", "--class", 6)
    same = [a == b for a, b in zip(chunks("in.laz"), chunks("out.laz"), strict=True)]
    assert same == [True, False, True]
