"""Write small, valid files for the fuzzers to start from. Usage: seeds.py FOLDER"""

import io
import sys
from pathlib import Path

import pyarrow.parquet as pq
import shapely
from clouds import pieces_of, random_cloud, write_variable_chunks
from expressions import Generator
from tables import trips
from test_csv_forms import FORMS

folders = [Path(sys.argv[1], name) for name in ("las", "text", "value", "expression")]
las, text, value, expression = folders
for folder in folders:
    folder.mkdir(parents=True)

for point_format, version in (0, "1.1"), (3, "1.2"), (4, "1.3"), (6, "1.4"), (10, "1.5"):
    for extension in "las", "laz":
        cloud = random_cloud(point_format, 3, version, extra=[("height", "f4")])
        cloud.write(las / f"{point_format}.{extension}")
keys = [(0, 0, 0, 0), (1, 0, 1, 0), (1, 1, 1, 0)]
for point_format, octree in (1, None), (6, None), (7, keys):
    pieces = pieces_of(random_cloud(point_format, 6), [1, 3, 2])
    write_variable_chunks(las / f"variable_{point_format}.laz", point_format, pieces, octree)

for i, (form, (header, rows, _, above)) in enumerate(FORMS.items()):
    table = above + "\n".join([header or "", *rows[:3]])
    (text / form).write_text(table, ["utf-8", "cp1252", "utf-16"][i % 3])

point = shapely.set_srid(shapely.Point(4.1, 52.1, 7), 4326)
file = io.BytesIO()
pq.write_table(trips([(1, 2)]), file, store_schema=False)
footer = file.getvalue()[-8 - pq.read_metadata(file).serialized_size :]
wkb = shapely.to_wkb(point, byte_order=0, include_srid=True)
texts = "SRID=4326;MULTIPOINT ZM ((1 2 3 4))", '"(52.1, 4.3)"', wkb.hex()
for i, seed in enumerate([wkb, shapely.MultiPoint([point]).wkb, footer, *map(str.encode, texts)]):
    (value / str(i)).write_bytes(seed)

generator = Generator(1, int=["a"], real=["b"], text=["c"], time=["e", "d"], bool=["f"])
others = ["v = a.b where inside(a)", "count(distinct a)", "cast(c as date) + 1", '"a b" is null']
for i, seed in enumerate([*(generator.make(kind, 2)[0] for kind in generator.types * 12), *others]):
    (expression / str(i)).write_text(seed)
