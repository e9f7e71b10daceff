"""Has release 0.1.0 run some jobs, and stores the resume state and the totals that it writes.

Usage: ./dev run python test_data/version_1/record.py PROGRAM_OF_RELEASE_0_1_0
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOTALS = "-p layer.geojson --value z --percentile 50 --by class"
JOBS = {
    "classify": "classify in -p layer.geojson -o out/",
    "flags": "classify in -p layer.geojson --class-from kind --class-map building=6 --buffer 1 "
    "--only-class 1,2 --z-max 90 --points-crs EPSG:32631 --format las --threads 2 -o out/",
    "table": "clip stops.csv -p layer.geojson --invert --delimiter , -o out/stops.parquet",
    "box": "clip in --bbox 500000,5700000,500100,5700100 -o out/all.laz",
    "shapefile": "split in -p layer.shp -o out/{kind}.laz",
    "heights": "stats in -p layer.geojson --terrain ground.asc --value hag -o out/stats.csv",
    "shard": f"stats in {TOTALS} --shard 1/2 -o out/1.totals",
    "preview": "preview in -p layer.geojson -o out/map.png",
    "ground": "ground in -o out/",
    "terrain": "terrain in --only-class 0,1,2 -o out/terrain.tif",
}


def lay_out(folder: Path) -> None:
    """Write the jobs' inputs, always with the same sizes and times."""
    (folder / "in").mkdir()
    (folder / "out").mkdir()
    copies = {"in/town.laz": "town.laz", "in/twin.laz": "town.laz", "stops.csv": "town_stops.csv"}
    for copy, name in (copies | {"layer.geojson": "town.geojson"}).items():
        shutil.copy(HERE.parent / name, folder / copy)
    subprocess.run(["ogr2ogr", "layer.shp", "layer.geojson"], cwd=folder, check=True)
    head = "ncols 2\nnrows 2\nxllcorner 499900\nyllcorner 5699900\ncellsize 200\n"
    (folder / "ground.asc").write_text(head + "1 2\n3 4\n")
    for path in folder.rglob("*.*"):
        os.utime(path, ns=(1, 1))


def main(program: str) -> None:
    for name, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            lay_out(Path(folder))
            subprocess.run([program, *job.split(), "--resume"], cwd=folder, check=True)
            (log,) = Path(folder, "out/.pinpoly").iterdir()
            shutil.copyfile(log, HERE / f"{name}.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder))
        words = [program, "stats", "in/town.laz", *TOTALS.split(), "--overwrite", "-o"]
        subprocess.run([*words, HERE / "town.totals"], cwd=folder, check=True)


if __name__ == "__main__":
    main(sys.argv[1])
