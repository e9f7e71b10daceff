"""`terrain --flatten`, on land whose true heights are known."""

from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from lands import CORNER, centres, read_raster, save_cloud, save_raster, scatter, solve

from support import warned

ISLAND = shapely.Point(150, 62).buffer(7)
LAKE = shapely.Point(140, 60).buffer(30.3).difference(ISLAND)


def slope(x, y):
    return 100 + x / 50 + y / 100


def save_land(water, returns=0.3, relief=slope):
    """Some points in the water are ground too, with waves of 2 m."""
    x, y = scatter(200, 120, density=3)
    random = np.random.default_rng(2)
    wet = shapely.contains_xy(water, x, y)
    kept = ~wet | (random.random(len(x)) < returns)
    z = relief(x, y) + wet * random.uniform(-1, 1, len(x))
    return save_cloud("in.laz", x[kept], y[kept], z[kept], classification=2)


def save_water(shapes, crs=32631, to_crs=None, path="water.gpkg", layer=None, **columns):
    water = geopandas.GeoSeries(shapes, crs=crs).translate(*CORNER)
    geopandas.GeoDataFrame(columns, geometry=water.to_crs(to_crs or crs)).to_file(path, layer=layer)
    return path


def flatten(pinpoly, water, *flags, source="in.laz"):
    """Returns the report, the heights, and each cell's x and y."""
    report = solve(pinpoly, "terrain", source, "out.tif", "--flatten", water, *flags)
    return report, read_raster("out.tif"), *centres("out.tif")


def distances(shape, x, y):
    return shapely.distance(shape, shapely.points(x, y))


@pytest.mark.threaded
@pytest.mark.parametrize(("returns", "to_crs"), [(0, None), (0.3, 4326)])
def test_a_lake_lies_level_at_its_low_shore(pinpoly, returns, to_crs):
    save_land(LAKE, returns)
    _, heights, x, y = flatten(pinpoly, save_water([LAKE], to_crs=to_crs), "--strict", "--extend")
    apart, true = distances(LAKE, x, y), slope(x, y)
    (level,) = np.unique(heights[apart == 0])
    assert level == pytest.approx(np.percentile(true[(apart > 0) & (apart <= 1)], 5), abs=0.02)
    expected = level + (true - level) * np.minimum(apart / 3, 1)
    np.testing.assert_allclose(heights[apart > 4], true[apart > 4], atol=0.002)
    np.testing.assert_allclose(heights, expected, atol=0.3 if returns else 0.002)


def test_an_attribute_goes_before_z_and_z_before_the_shore(pinpoly):
    ponds = [shapely.box(west, 40.2, west + 30, 80.2) for west in (10.2, 70.2, 130.2)]
    save_land(shapely.union_all(ponds), 0)
    shapes = [shapely.force_3d(ponds[0], 100.25), shapely.force_3d(ponds[1], 101.5), ponds[2]]
    water = save_water(shapes, path="water.geojson", level=[99.5, None, None])
    for flags, first in ((), 100.25), (("--flatten-from", "level"), 99.5):
        _, heights, x, y = flatten(pinpoly, water, *flags, "--strict")
        levels = [np.unique(heights[shapely.contains_xy(pond, x, y)]).item() for pond in ponds]
        assert levels[:2] == [first, 101.5]
        assert slope(129, 39) < levels[2] < slope(131, 60)


def test_z_is_converted_from_its_own_unit(pinpoly):
    save_land(LAKE)
    water = save_water([shapely.force_3d(LAKE, 335)], crs="EPSG:32631+8228")
    _, heights, x, y = flatten(pinpoly, water, "--strict")
    assert heights[shapely.contains_xy(LAKE, x, y)] == pytest.approx(335 * 0.3048)


def test_a_river_follows_its_banks_and_is_level_across(pinpoly):
    def surface(x):
        return 99 + x / 50

    along = np.linspace(-50, 250, 61)
    banks = [(x, 50.3 + 8 * np.sin(x / 30), surface(x)) for x in along]
    river = shapely.Polygon([*banks, *((x, y + 17, z) for x, y, z in reversed(banks))])
    save_land(river)
    _, heights, x, y = flatten(pinpoly, save_water([river]), "--strict", "--extend")
    wet = shapely.contains_xy(river, x, y)
    assert not np.isnan(heights[wet]).any()
    wet &= abs(x - 100) < 70  # At the raster's edge the water has no bank beyond it.
    np.testing.assert_allclose(heights[wet], surface(x[wet]), atol=0.005)
    # The land is up to 1.8 m higher, and takes three cells to come down.
    assert max(abs(np.diff(heights, axis=axis)).max() for axis in (0, 1)) < 1.8 / 3 + 0.03


def test_water_that_is_open_to_the_outside_is_covered(pinpoly):
    bay = shapely.box(60.2, -500, 140.2, 70.2)
    save_land(bay, 0)
    _, heights, x, y = flatten(pinpoly, shapely.transform(bay, CORNER.__add__).wkt)
    assert np.ptp(heights[shapely.contains_xy(bay, x, y)]) == 0


def test_a_raster_with_a_scale_is_flattened_too(pinpoly):
    x, y = np.meshgrid(np.arange(200) + 0.5, np.arange(120)[::-1] + 0.5)
    stored = np.round((slope(x, y) - 90) * 100)
    save_raster("dtm.tif", stored, "-a_scale", 0.01, "-a_offset", 90, kind="Int16")
    water = save_water([LAKE], level=[102.5])
    _, values, x, y = flatten(pinpoly, water, "--flatten-from", "level", source="dtm.tif")
    apart = distances(LAKE, x, y)
    assert (values[apart == 0] == 1250).all()
    np.testing.assert_equal(values[apart >= 3], stored[apart >= 3])


def test_doubtful_water_is_a_warning(pinpoly):
    save_land(LAKE)
    for shape, saying in [
        (shapely.force_3d(LAKE, 0), "below its shore"),
        (shapely.force_3d(LAKE, 335), "above it"),
        (shapely.box(900, 900, 950, 950), "nothing is flattened"),
        (shapely.box(-9, -9, 300, 300), "no ground touches"),
    ]:
        assert warned(flatten(pinpoly, save_water([shape], path="water.shp"))[0], saying)


def test_mistakes_name_their_cause(pinpoly):
    save_land(LAKE)
    for name in "lakes", "ponds":
        save_water([LAKE], layer=name, level=["high"])
    for flags, status, saying in [
        ("", 1, "--flatten-layer"),
        ("--flatten-layer lakes --flatten-from lvl", 1, "level"),
        ("--flatten-layer lakes --flatten-from level", 1, "'high', which is not a height"),
    ]:
        words = ("in.laz", "-o", "out.tif", "--flatten", "water.gpkg", *flags.split())
        assert saying in pinpoly.run("terrain", *words, status=status).errors
    assert not Path("out.tif").exists()


def test_water_from_a_plain_table(pinpoly):
    save_land(LAKE)
    pond = shapely.Point(40, 60).buffer(9)
    shapes = geopandas.GeoSeries([LAKE, pond], crs=32631).translate(*CORNER).to_crs(4326)
    table = shapes.to_wkt(rounding_precision=-1).to_frame("outline")
    table.assign(kind=["озеро", "пруд"], level=102).to_csv("water.csv", encoding="cp1251")
    words = ("in.laz", "-o", "out.tif", "--flatten", "water.csv")
    errors = pinpoly.run("terrain", *words, status=1).errors
    assert "--flatten-geometry 'outline', and --flatten-crs" in errors
    flags = "--flatten-geometry outline --flatten-crs EPSG:4326 --flatten-encoding CP1251"
    flags += " --flatten-from level --flatten-where field_1='0'"
    _, heights, x, y = flatten(pinpoly, "water.csv", *flags.split())
    assert set(heights[shapely.contains_xy(LAKE, x, y)]) == {102}
    dry = shapely.contains_xy(pond, x, y)
    np.testing.assert_allclose(heights[dry], slope(x, y)[dry], atol=0.01)


def test_resume_sees_a_change_to_the_water(pinpoly):
    save_land(LAKE)
    states = []
    for level in 102, None, 103:
        if level:
            save_water([shapely.force_3d(LAKE, level)], path="water.geojson")
        report, heights, x, y = flatten(pinpoly, "water.geojson", "--resume")
        states.append(
            (report["files"][0]["status"], heights[shapely.contains_xy(LAKE, x, y)].max())
        )
    assert states == [("done", 102), ("skipped", 102), ("done", 103)]
