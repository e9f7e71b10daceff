"""Write small, valid files for the fuzzer to start from. Usage: seeds.py FOLDER"""

import sys
from pathlib import Path

from clouds import pieces_of, random_cloud, write_variable_chunks

folder = Path(sys.argv[1])
folder.mkdir()
for point_format, version in (0, "1.1"), (3, "1.2"), (4, "1.3"), (6, "1.4"), (10, "1.5"):
    for extension in "las", "laz":
        cloud = random_cloud(point_format, 3, version, extra=[("height", "f4")])
        cloud.write(folder / f"{point_format}.{extension}")
keys = [(0, 0, 0, 0), (1, 0, 1, 0), (1, 1, 1, 0)]
for point_format, octree in (1, None), (6, None), (7, keys):
    pieces = pieces_of(random_cloud(point_format, 6), [1, 3, 2])
    write_variable_chunks(folder / f"variable_{point_format}.laz", point_format, pieces, octree)
