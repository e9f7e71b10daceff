"""--set, --filter, --match and the layers of --with."""

import json
import random
from pathlib import Path

import geopandas as gpd
import laspy
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from clouds import (
    SHAPES,
    chunks,
    first_holder,
    holders,
    pieces_of,
    random_cloud,
    records,
    two_polygons,
    write_variable_chunks,
    written,
)
from lands import solve
from scenes import check_header
from test_gpu_rules import LINES, lines, terrain

from support import box, snapshot, warned, write_layer


def sets(*rules):
    return [word for rule in rules for word in ("--set", rule)]


def scene(point_format, count=3000, name="in.laz"):
    cloud = random_cloud(point_format, count, extra=[("note", "u2")])
    cloud.Z = np.random.default_rng(2).integers(0, 2500, count)
    cloud.classification = np.array(cloud.classification) % 4
    written(cloud, name)
    terrain()
    lines()
    two_polygons({"code": 7, "top": 9, "kind": "oak"}, {"code": 8, "top": 20, "kind": "ash"})
    return cloud


LAYERS = ["--terrain", "dtm.asc", "--with", "a=layer.geojson", "--a.match", "z < a.top"]
LAYERS += ["--with", "shore=lines.geojson", "--shore.buffer", "2"]
RULES = [
    "class = 9 where class = 2 and inside(a)",
    "class = 20 where class < 3 and inside(shore)",
    "class = class + 1 where hag > 5",
    "class = a.code where inside(a) and withheld",
    "z = hag where hag is not null",
    "z = z / 3 + 0.123",
    "withheld = z > 7",
    "intensity = (intensity + class) % 500",
    "user_data = floor(abs(z))",
    "note = user_data * 3 where not synthetic",
    "point_source_id = class",
    "return_number = 1 where class > 3",
    "gps_time = z",
    "height = z - 1 where class > 1",
]


@pytest.mark.parametrize("seed", range(12))
def test_a_list_of_rules_equals_the_rules_one_by_one(pinpoly, seed):
    extension = "las" if seed % 4 == 3 else "laz"
    scene([6, 1, 7, 3, 8, 9][seed % 6], name=f"0.{extension}")
    rules = random.Random(seed).sample(RULES, 6)
    together = solve(
        pinpoly, "classify", f"0.{extension}", f"all.{extension}", *LAYERS, *sets(*rules)
    )
    for i, rule in enumerate(rules):
        names = f"{i}.{extension}", f"{i + 1}.{extension}"
        alone = solve(pinpoly, "classify", *names, *LAYERS, *sets(rule))
        assert alone["rules"] == [together["rules"][i]]
    made = check_header(f"all.{extension}")
    np.testing.assert_array_equal(records(made), records(laspy.read(f"6.{extension}")))


@pytest.mark.parametrize("point_format", [0, 3, 5, 6, 8, 10])
def test_every_field_can_be_set(pinpoly, point_format):
    cloud = scene(point_format)
    names = [name.lower() for name in cloud.point_format.dimension_names]
    chosen = holders(cloud) == 0
    for first in range(3):
        expected, own = laspy.read("in.laz"), names[first::3]
        flags = sets(*(f"{name} = 1 where polygon.code = 7" for name in own[1:]))
        last = sets(f"{own[0]} = 1 where polygon.code = 7")
        pinpoly.classify("in.laz", "layer.geojson", "out.laz", *flags, *last)
        for name in own:
            values = np.array(expected[name])
            values[chosen] = 1
            expected[name] = values
        np.testing.assert_array_equal(records(check_header("out.laz")), records(expected))


@pytest.mark.parametrize(
    ("rule", "layer"), [("z = z * 2", 1), ("class = 1", 2), ("user_data = 1", 6), ("green = 1", 9)]
)
def test_only_the_needed_layers_are_decoded_and_encoded(pinpoly, rule, layer):
    """The layer of the times is damaged, and is copied as it is."""

    def layers(path):
        (chunk,) = chunks(path)
        sizes = np.frombuffer(chunk, "<u4", 12, 38 + 4)
        ends = 38 + 4 + 48 + np.cumsum(sizes)
        return [chunk[end - size : end] for end, size in zip(ends, sizes, strict=True)]

    scene(7)
    times, raw = layers("in.laz")[8], Path("in.laz").read_bytes()
    Path("in.laz").write_bytes(raw.replace(times, bytes(len(times))))
    solve(pinpoly, "classify", "in.laz", "out.laz", *sets(f"{rule} where intensity > 9"))
    pairs = zip(layers("in.laz"), layers("out.laz"), strict=True)
    assert [i for i, (given, made) in enumerate(pairs) if given != made] == [layer]


def test_the_counts_of_the_rules(pinpoly):
    cloud = scene(6)
    rules = "class = 2 where inside(a)", "class = 7 where z > 999", "tall = z > 9"
    flags = ("--with", "a=layer.geojson", *sets(*rules), "--report", "report.json")
    errors = pinpoly.run("classify", "in.laz", "-o", "out.laz", *flags).errors
    report, inside = json.loads(Path("report.json").read_text()), holders(cloud) >= 0
    changed = [int(np.sum(inside & (cloud.classification != 2))), 0, 3000]
    assert report["rules"] == [
        {"rule": r, "changed": n} for r, n in zip(rules, changed, strict=True)
    ]
    assert report["layers"] == [{"name": "a", "matched": inside.sum()}]
    assert report["matched"] == inside.sum()
    assert f"{changed[0]:,} changed by {rules[0]}\n" in errors
    assert warned(report, f"changes no point: {rules[1]}")
    assert list(laspy.read("out.laz").point_format.extra_dimension_names) == ["note", "tall"]


def test_a_filter_chooses_the_points_of_all_rules(pinpoly):
    cloud = scene(6)
    flags = ("--filter", "class = 1", *sets("class = 5", "user_data = 3"))
    solve(pinpoly, "classify", "in.laz", "out.laz", *flags)
    chosen = np.array(cloud.classification == 1)
    cloud.classification[chosen], cloud.user_data[chosen] = 5, 3
    np.testing.assert_array_equal(records(laspy.read("out.laz")), records(cloud))


@pytest.mark.parametrize("invert", [[], ["--invert"]])
def test_clip_by_a_filter_alone(pinpoly, invert):
    cloud = scene(6)
    flags = ("--with", "a=layer.geojson", "--filter", "z > 5", "--filter", "not inside(a)")
    solve(pinpoly, "clip", "in.laz", "out.laz", *flags, *invert)
    kept = ((np.array(cloud.z) > 5) & (holders(cloud) < 0)) != bool(invert)
    np.testing.assert_array_equal(records(laspy.read("out.laz")), records(cloud)[kept])


@pytest.mark.parametrize("overlap", ["first", "last", "all"])
def test_a_shape_that_fails_leaves_the_point_to_the_next(pinpoly, overlap):
    cloud = scene(6)
    flags = ("--match", "z < polygon.top", "--overlap", overlap, "--id", "fid")
    pinpoly.classify("in.laz", "layer.geojson", "o.parquet", *flags, *sets("gap = polygon.top - z"))
    z, expected = np.array(cloud.z), []
    holds = [
        (first_holder(cloud.x, cloud.y, [s]) == 0) & (z < t)
        for s, t in zip(SHAPES, (9, 20), strict=True)
    ]
    for point, row in enumerate(np.transpose(holds)):
        found = list(np.flatnonzero(row))
        found = {"first": found[:1], "last": found[-1:], "all": found}[overlap]
        expected += [(i, (9, 20)[i] - z[point]) for i in found] or [(np.nan, np.nan)]
    np.testing.assert_array_equal(pd.read_parquet("o.parquet")[["polygon_id", "gap"]], expected)


def test_new_text_in_las_gets_a_legend(pinpoly):
    cloud = scene(6)
    rules = "tree = polygon.kind", "tree = 'none' where tree is null and z > 9"
    pinpoly.classify("in.laz", "layer.geojson", "out.laz", *sets(*rules))
    legend = pd.read_csv(next(Path().glob("out*.csv")), index_col="code").value.to_dict()
    expected = np.array(["oak", "ash", ""])[holders(cloud)].astype("U4")
    expected[(expected == "") & (np.array(cloud.z) > 9)] = "none"
    assert [legend.get(code, "") for code in laspy.read("out.laz").tree] == list(expected)


def test_lidar_is_edited_on_its_way_to_a_table(pinpoly):
    cloud = scene(1)
    solve(pinpoly, "classify", "in.laz", "out.parquet", *sets("z = z + 1", "class = 3 where z > 9"))
    found = pd.read_parquet("out.parquet")
    assert list(found.z) == pytest.approx(list(np.array(cloud.z) + 1))
    assert list(found.classification) == list(np.where(cloud.Z > 800, 3, cloud.classification))


def test_merged_tiles_with_other_offsets_and_another_point_format(pinpoly):
    first = scene(1)
    second = laspy.read("in.laz")
    second.change_scaling(offsets=[0, 0, 100])
    flags = (*sets("z = z * 2", "class = 64 where z > 20", "overlap = 1"), "--point-format", 6)
    solve(pinpoly, "classify", ["in.laz", written(second, "other.laz")], "out.laz", *flags)
    found = check_header("out.laz")
    assert list(found.Z) == list(first.Z * 2) * 2
    assert (
        list(found.classification) == list(np.where(first.Z > 1000, 64, first.classification)) * 2
    )
    assert np.all(found.overlap)


def test_copc_keeps_its_octree(pinpoly):
    cloud = random_cloud(6, 50)
    write_variable_chunks("in.copc.laz", 6, pieces_of(cloud, [50]), [(0, 0, 0, 0)])
    solve(pinpoly, "classify", "in.copc.laz", "out.copc.laz", *sets("intensity = 5"))
    assert set(laspy.read("out.copc.laz").intensity) == {5}


def test_a_layer_cannot_follow_a_rule_that_moves_the_points(pinpoly):
    scene(6)
    flags = sets("x = x + 1", "class = 1 where inside(polygon)")
    pinpoly.refuses(
        "in.laz", "layer.geojson", "o.laz", *flags, saying="Put that rule last", status=2
    )


def trips(count=300):
    """In degrees, around the square of the layers."""
    x, y = np.random.default_rng(1).random((2, 2, count)) * 100 + [[[500_000]], [[5_700_000]]]
    lon, lat = pyproj.Transformer.from_crs(32631, 4326, always_xy=True).transform(x, y)
    names = {"start_lon": lon[0], "start_lat": lat[0], "end_lon": lon[1], "end_lat": lat[1]}
    return pd.DataFrame(names), x - 500_000, y - 5_700_000


def placed(shapes, crs=32631):
    shapes = [shapely.geometry.shape(s) if isinstance(s, dict) else s for s in shapes]
    return gpd.GeoSeries(shapes, crs=32631).translate(500_000, 5_700_000).to_crs(crs)


@pytest.mark.parametrize("form", ["csv", "parquet", "wkt", "wkb", "config"])
def test_each_layer_has_its_own_coordinates(pinpoly, form):
    table, x, y = trips()
    table.loc[0, "end_lon"] = x[1, 0] = np.nan
    placed(SHAPES).to_file("zones.gpkg")
    end = ["--b.x", "end_lon", "--b.y=end_lat"]
    if form.startswith("wk"):
        ends = shapely.points(table.pop("end_lon"), table.pop("end_lat"))
        table["end"], end = getattr(shapely, f"to_{form}")(ends), ["--b.geometry", "end"]
        table["end"] = shapely.to_wkt(ends, -1) if form == "wkt" else table["end"]
    name = "in.parquet" if form in ("parquet", "wkb") else "in.csv"
    getattr(table, "to_" + name[3:])(name, index=False)
    flags = ["--with", "a=zones.gpkg", "--a.x", "start_lon", "--a.y", "start_lat"]
    flags += ["--with", "b=zones.gpkg", *end, *sets("source = a.fid", "sink = b.fid")]
    if form == "config":
        Path("job.toml").write_text(
            'set = ["source = a.fid", "sink = b.fid"]\n'
            '[with.a]\nfile = "zones.gpkg"\nx = "start_lon"\ny = "start_lat"\n'
            '[with.b]\nfile = "absent.gpkg"\nx = "start_lon"\ny = "end_lat"\n'
        )
        flags = ["--config", "job.toml", "--with", "b=zones.gpkg", "--b.x", "end_lon"]
    errors = pinpoly.run("classify", name, "-o", "out.csv", "-v", *flags).errors
    assert errors.count("indexed 2 polygons") == 1
    found = pd.read_csv("out.csv").fillna({"source": 0, "sink": 0})
    assert list(found.source - 1) == list(first_holder(x[0], y[0], SHAPES))
    assert list(found.sink - 1) == list(first_holder(x[1], y[1], SHAPES))


@pytest.mark.parametrize("crs", [32631, 4326])
def test_lines_and_points_in_any_crs(pinpoly, crs):
    """UTM draws lengths 0.9996 times as long here."""
    table, x, y = trips(2000)
    table[["start_lon", "start_lat"]].to_csv("in.csv", index=False)
    placed(LINES, crs).to_file("lines.gpkg")
    flags = ("--with", "l=lines.gpkg", "--l.buffer", 2, "--l.nearest", 3, *sets("d = distance(l)"))
    solve(pinpoly, "classify", "in.csv", "out.csv", *flags)
    metres = shapely.distance(shapely.points(x[0], y[0])[:, None], LINES).min(1)
    metres /= 1 if crs == 32631 else 0.9996
    expected, sure = (
        np.where(metres <= 5, np.maximum(metres - 2, 0), np.nan),
        abs(metres - 5) > 1e-3,
    )
    np.testing.assert_allclose(pd.read_csv("out.csv").d[sure], expected[sure], atol=1e-3)


@pytest.mark.parametrize(("boundary", "ids"), [("inside", "0,0,"), ("outside", "0,,")])
def test_a_point_exactly_at_the_reach(pinpoly, boundary, ids):
    Path("in.csv").write_text("x,y\n3,3.999\n3,4\n3,4.000001\n")
    pinpoly.classify("in.csv", "POINT (0 0)", "out.csv", "--buffer", 5, "--boundary", boundary)
    assert ",".join(line.split(",")[2] for line in Path("out.csv").read_text().split()[1:]) == ids


def test_points_without_a_reach_name_the_way_out(pinpoly):
    scene(6)
    gpd.GeoSeries([LINES[2]], crs=32631).to_file("centres.gpkg")
    Path("centres.csv").write_text("x,y\n1,2\n")
    for path in "centres.gpkg", "centres.csv", "POINT (1 2)":
        pinpoly.refuses("in.laz", path, "out.laz", saying="--buffer")


def test_each_polygon_has_its_own_buffer(pinpoly):
    Path("in.csv").write_text("x,y\n11.9,5\n12.1,5\n20.5,5\n21.5,5\n40.1,5\n")
    squares = [(box(x, 0, x + 10, 10), {"r": r}) for x, r in ((0, 2), (20, -1), (40, None))]
    report = pinpoly.classify("in.csv", write_layer(*squares), "out.csv", "--buffer-from", "r")
    assert list(pd.read_csv("out.csv").polygon_id.fillna(-1)) == [0, -1, -1, 1, 2]
    assert warned(report, "is null for 1 shape")


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--with layer.geojson", "NAME=FILE"),
        ("--with polygon=layer.geojson", "is taken"),
        ("--with shore=layer.geojson --shor.buffer 1", "Did you mean 'shore'?"),
        ("--with shore=layer.geojson --shore.bufer 1", "Did you mean 'buffer'?"),
        ("--with shore=layer.geojson --shore.x a", "--y"),
        ("--with a=layer.geojson --a.match inside(polygon) --match inside(a)", "own condition"),
    ],
)
def test_wrong_layers(pinpoly, flags, saying):
    scene(6)
    pinpoly.refuses("in.laz", "layer.geojson", "out.laz", *flags.split(), saying=saying, status=2)


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--with roofs=two.gpkg", "--roofs.layer"),
        ("--with roofs=centres.gpkg", "--roofs.buffer"),
        ("--with roofs=layer.geojson --roofs.where fid>99", "--roofs.where"),
        ("--with roofs=layer.geojson --roofs.where nope=1", "--roofs.where"),
        ("--with roofs=layer.geojson --roofs.crs nope", "--roofs.crs"),
        ("--with roofs=layer.geojson --roofs.encoding nope", "--roofs.encoding"),
        ("--with roofs=layer.geojson --roofs.buffer -900", "--roofs.buffer -900"),
        ("--with roofs=bare.csv --points-crs EPSG:32631", "--roofs.crs"),
    ],
)
def test_a_message_names_the_layers_own_flag(pinpoly, flags, saying):
    scene(6)
    for name in "ab":
        gpd.read_file("layer.geojson").to_file("two.gpkg", layer=name)
    gpd.GeoSeries.from_xy([1], [2], crs=32631).to_file("centres.gpkg")
    Path("bare.csv").write_text('id,WKT\n1,"POLYGON ((0 0,9 0,9 9,0 0))"\n')
    words = ("clip", "in.laz", "-o", "out.laz", "--filter", "inside(roofs)", *flags.split())
    assert saying in pinpoly.run(*words, status=None).errors


def test_resume_sees_a_changed_layer(pinpoly):
    scene(6)
    flags = ("--with", "a=layer.geojson", *sets("class = 6 where inside(a)"), "--resume")
    statuses = []
    for change in False, False, True:
        if change:
            write_layer(box(0, 0, 9, 9))
        statuses.append(
            solve(pinpoly, "classify", "in.laz", "out.laz", *flags)["files"][0]["status"]
        )
    assert statuses == ["done", "skipped", "done"]


@pytest.mark.parametrize("verb", ["classify", "clip", "stats"])
def test_too_few_matches_publish_nothing(pinpoly, verb):
    Path("in.csv").write_text("x,y\n50,50\n0,0\n0,0\n0,0\n")
    pinpoly.job(verb, "in.csv", two_polygons(), "out.csv", "--min-matched", 0.25)
    before, words = snapshot(), (verb, "in.csv", "-p", "layer.geojson", "-o", "out.csv")
    errors = pinpoly.run(*words, "--overwrite", "--min-matched", 0.26, status=1).errors
    assert "only 1 of 4 points matched (25.0%)" in errors
    assert snapshot() == before
