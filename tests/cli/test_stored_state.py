"""What release 0.1.0 stored still opens. test_data/version_1/record.py had it write the files."""

import json
import os
import runpy
import shutil
from pathlib import Path

import pytest

from support import ROOT

STORED = ROOT / "test_data" / "version_1"
RECORD = runpy.run_path(str(STORED / "record.py"))


@pytest.fixture(autouse=True)
def inputs(pinpoly):
    RECORD["lay_out"](Path())


@pytest.mark.parametrize("name", RECORD["JOBS"])
def test_finished_work_is_up_to_date_until_an_input_changes(pinpoly, name):
    os.mkdir("out/.pinpoly")
    log = Path(shutil.copy(STORED / f"{name}.jsonl", "out/.pinpoly"))
    for line in log.read_text().splitlines():
        for file in json.loads(line)["files"]:
            Path("out", file["path"]).write_bytes(bytes(file["size"]))
            os.utime(Path("out", file["path"]), ns=(1, file["modified"]))

    def statuses():
        done = pinpoly.run(*RECORD["JOBS"][name].split(), "--resume", "--report", "-")
        return {file["status"] for file in json.loads(done.stdout)["files"]}

    assert statuses() == {"skipped"}
    for path in "in/town.laz", "in/twin.laz", "stops.csv":
        os.utime(path, ns=(2, 2))
    assert statuses() == {"done"}


def test_totals_give_the_table_of_their_points(pinpoly):
    words = (*RECORD["TOTALS"].split(), "-o", "-")
    table = pinpoly.run("stats", STORED / "town.totals", *words).stdout
    assert table == pinpoly.run("stats", "in/town.laz", *words).stdout != b""
