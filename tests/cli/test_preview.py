"""What the pictures show, as Pillow reads them."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from clouds import written
from PIL import Image
from scenes import layer, survey

from support import STOPS, TOWN, TOWN_LAYER, box, write_layer

BLUE, ORANGE, GREY, ALARM = (0x22, 0x68, 0xC4), (0xEE, 0x7B, 0x12), (169, 175, 182), (200, 16, 46)


def draw(pinpoly, points, *flags):
    pinpoly.run("preview", points, "-o", "out.png", "--overwrite", "--size", 200, *flags)
    return np.array(Image.open("out.png")).astype(int)


def colour_at(picture, x, y):
    """The mean about a place, given as shares of a square map from its lower left."""
    row, column = round(288 - 200 * y), round(96 + 200 * x)
    return picture[row - 4 : row + 5, column - 4 : column + 5].mean((0, 1))


def has(picture, colour):
    return (picture == colour).all(2).any()


def test_polygons_outlines_and_legend(pinpoly):
    polygons = layer([shapely.box(0, 0, 50, 100), shapely.box(50, 50, 100, 100)])
    picture = draw(pinpoly, written(survey(1, 400_000), "in.las"), "-p", polygons)
    for place, colour in ((0.25, 0.5), BLUE), ((0.75, 0.75), ORANGE), ((0.75, 0.25), GREY):
        assert colour_at(picture, *place) == pytest.approx(colour, abs=25)
        assert has(picture[:, 300:], colour)
    assert picture[-90, 194:198].sum(1).min() < 0.85 * sum(BLUE) + 60  # The border at x = 50.
    assert not has(picture, ALARM)


def test_class_height_and_density(pinpoly):
    cloud = survey(6, 300_000)
    cloud.classification = np.where(np.array(cloud.x) < 50, 9, 6)
    cloud.z = cloud.y
    sparse = (np.array(cloud.y) > 50) & (np.arange(300_000) % 6 > 0)
    cloud.points = cloud.points[~sparse]
    picture = draw(pinpoly, written(cloud, "in.laz"), "--colour-by", "class")
    assert (colour_at(picture, 0.25, 0.25).argmax(), colour_at(picture, 0.75, 0.25).argmax()) == (
        2,
        0,
    )
    assert colour_at(picture, 0.25, 0.75).sum() > colour_at(picture, 0.25, 0.25).sum() + 60
    picture = draw(pinpoly, "in.laz")
    assert (colour_at(picture, 0.5, 0.08).argmax(), colour_at(picture, 0.5, 0.93).argmin()) == (
        2,
        2,
    )


def test_a_wrong_crs_shows(pinpoly):
    assert has(draw(pinpoly, TOWN, "-p", TOWN_LAYER, "--polygons-crs", "EPSG:32632"), ALARM)


def test_strays_do_not_shrink_the_map(pinpoly):
    Path("in.csv").write_text(STOPS.read_text())
    clean = draw(pinpoly, "in.csv")
    rows = STOPS.read_text().splitlines()
    stray = ",".join("0" for _ in rows[0].split(","))
    Path("in.csv").write_text("\n".join([*rows, stray]))
    assert np.abs(draw(pinpoly, "in.csv")[-240:, :300] - clean[-240:, :300]).mean() < 0.1


def test_tuning_changes_no_byte(pinpoly):
    points = written(survey(1, 200_000), "in.las")
    tuned = draw(pinpoly, points, "--threads", 3, "--chunk-size", 1234)
    assert np.array_equal(draw(pinpoly, points, "--threads", 1), tuned)


@pytest.mark.parametrize("rows", ["", "1,1\n", "1,1\n1,2\n", "1e300,-1e300\n0,0\n", ",\n"])
def test_hardly_any_points(pinpoly, rows):
    Path("in.csv").write_text("x,y\n" + rows)
    for flags in (), ("-p", write_layer(box(0, 0, 5, 5))):
        assert draw(pinpoly, "in.csv", *flags).shape[1] >= 496
