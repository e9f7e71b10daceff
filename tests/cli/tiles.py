"""A folder of seeded tiles side by side."""

from pathlib import Path

import numpy as np
import shapely
from clouds import SIDE
from scenes import layer, survey


def write_tiles(count=6, points=2000, folder="in", point_format=1, kind="laz"):
    """Returns each tile's cloud by its path in the folder. Each has offsets of its own."""
    clouds = {}
    for i in range(count):
        cloud = survey(point_format, points, seed=i)
        cloud.header.offsets = np.array([SIDE * i, 0, 0.0])
        cloud.points.offsets = cloud.header.offsets
        name = f"{'ab'[i % 2]}/{i:03}.{kind}"
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        cloud.write(Path(folder, name))
        clouds[name] = cloud
    return dict(sorted(clouds.items()))


def strips(count=6):
    """Each reaches over two tiles."""
    return [
        shapely.box(SIDE * i + 30.005, 10.005 + i, SIDE * i + 150.005, 60.005) for i in range(count)
    ]


def strip_layer(count=6):
    return layer(strips(count), name=[f"strip {i}" for i in range(count)])
