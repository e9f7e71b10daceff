"""Draw docs/images/heights.png: the recipe for building heights, on an invented hillside."""

from pathlib import Path

import geopandas
import laspy
import numpy as np
import shapely
from common import PINPOLY, ROOT, run, work
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Numbers = NDArray[np.float64]
CORNER = np.array([500_000, 5_700_000])
SIDE = 200  # Metres, and the terrain's cells.
ZOOM = 2
TITLE = 26
COLOURS = np.array([(40, 70, 130), (40, 150, 140), (170, 205, 90), (250, 225, 110), (200, 90, 50)])


def invent(folder: Path) -> Numbers:
    """Write the bundled town's houses among hills and trees, and return their true heights."""
    random = np.random.default_rng(1)
    town = geopandas.read_file(ROOT / "test_data" / "town.geojson")
    houses = town[town.kind == "building"]
    houses.to_file(folder / "buildings.shp")
    heights = random.uniform(4, 15, len(houses))

    x, y = random.uniform(0, SIDE - 0.01, (2, 20 * SIDE**2))
    land = 40 + y / 9 + 6 * np.sin(x / 30) * np.cos(y / 45)
    z = land + random.normal(0, 0.03, len(x))
    for east, north, radius in random.uniform((0, 0, 3), (SIDE, SIDE, 6), (70, 3)):
        crown = np.sqrt(np.maximum(radius**2 - (x - east) ** 2 - (y - north) ** 2, 0))
        z = np.where((crown > 0) & (random.random(len(x)) < 0.8), land + radius + crown, z)
    for house, height in zip(houses.geometry, heights, strict=True):
        roof = shapely.contains_xy(house, x + CORNER[0], y + CORNER[1])
        z[roof] = np.median(land[roof]) + height

    cloud = laspy.LasData(laspy.read(ROOT / "test_data" / "town.laz").header)
    cloud.points = laspy.ScaleAwarePointRecord.zeros(len(x), header=cloud.header)
    cloud.x, cloud.y, cloud.z = x + CORNER[0], y + CORNER[1], z
    cloud.write(folder / "raw.laz")
    return heights


def colours(shares: Numbers) -> Numbers:
    stops = np.linspace(0, 1, len(COLOURS))
    return np.stack([np.interp(shares, stops, channel) for channel in COLOURS.T], -1)


def relief(cells: Numbers, low: float, high: float) -> Image.Image:
    """Colour by height, and light from the north-west."""
    light = np.clip(0.9 + 0.3 * np.sum(np.gradient(cells), axis=0), 0.55, 1.05)
    pixels = np.clip(colours((cells - low) / (high - low)) * light[..., None], 0, 255)
    return Image.fromarray(pixels.astype(np.uint8)).resize((SIDE * ZOOM,) * 2, 0)


def surface(path: Path) -> Numbers:
    x, y, z = (laspy.read(path).xyz - [*CORNER, 0]).T
    cells = np.full((SIDE, SIDE), np.median(z) - 20)
    np.maximum.at(cells, (SIDE - 1 - y.astype(int), x.astype(int)), z)
    return cells


def plan(houses: geopandas.GeoDataFrame) -> Image.Image:
    image = Image.new("RGB", (SIDE * ZOOM,) * 2, (238, 238, 238))
    draw = ImageDraw.Draw(image)
    for house in houses.itertuples():
        corners = ((shapely.get_coordinates(house.geometry) - CORNER) * [1, -1] + [0, SIDE]) * ZOOM
        fill = tuple(colours(np.array(0.35 + house.hag_p50 / 26)).astype(int))
        draw.polygon(list(map(tuple, corners)), fill, "black")
        draw.text(corners[:-1].mean(0), f"{house.hag_p50:.1f}", "black", anchor="mm", font_size=11)
    return image


def main() -> None:
    folder = work("heights")
    folder.mkdir(exist_ok=True)
    truth = invent(folder)
    raw, ground, terrain = folder / "raw.laz", folder / "ground.laz", folder / "terrain.tif"
    cells, buildings, heights = folder / "cells", folder / "buildings.shp", folder / "heights.gpkg"
    run(PINPOLY, "ground", raw, "-o", ground, "--overwrite")
    run(PINPOLY, "terrain", ground, "-o", terrain, "--overwrite")
    flags = ("--terrain", terrain, "--value", "hag", "--percentile", 50, "--overwrite")
    run(PINPOLY, "stats", raw, "-p", buildings, "-o", heights, *flags)
    run("gdal_translate", "-q", "-of", "ENVI", "-ot", "Float64", terrain, cells)
    houses = geopandas.read_file(heights)
    print(f"The greatest error is {np.abs(houses.hag_p50 - truth).max():.2f} m")

    top, bottom = surface(raw), np.fromfile(cells).reshape(SIDE, SIDE)
    panels = {
        "raw.laz: the highest points": relief(top, bottom.min(), top.max()),
        "terrain.tif, in the same colours": relief(bottom, bottom.min(), top.max()),
        "heights.gpkg: hag_p50, in metres": plan(houses),
    }
    pitch = SIDE * ZOOM + 10
    sheet = Image.new("RGB", (3 * pitch - 10, SIDE * ZOOM + TITLE), "white")
    for i, (title, panel) in enumerate(panels.items()):
        sheet.paste(panel, (i * pitch, TITLE))
        ImageDraw.Draw(sheet).text((i * pitch, 2), title, "black", ImageFont.load_default(16))
    sheet.quantize(128).save(ROOT / "docs" / "images" / "heights.png", optimize=True)


if __name__ == "__main__":
    main()
