"""Pipes, logs, the configuration file, completions and the man page."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import geopandas
import pytest

from support import PROGRAM, STOPS, TOWN, TOWN_LAYER

STREAMS = ["las", "laz", "csv", "tsv", "parquet", "arrows", "gpkg", "fgb", "geojson"]


@pytest.mark.parametrize("kind", STREAMS)
def test_every_format_passes_through_pipes(pinpoly, kind):
    os.mkdir("spare")
    options = {"env": {**os.environ, "TMPDIR": str(Path("spare").resolve())}}
    pinpoly.clip(TOWN, TOWN_LAYER, f"points.{kind}", "--buffer", 2)
    report = pinpoly.clip(f"points.{kind}", TOWN_LAYER, f"expected.{kind}")
    words = ("clip", "-", "-p", TOWN_LAYER, "--format", kind, "-o", "-")
    made = pinpoly.run(*words, input=Path(f"points.{kind}").read_bytes(), **options).stdout
    if kind in ("gpkg", "fgb", "geojson"):  # These hold their own name, or the time.
        assert geopandas.read_file(made).equals(geopandas.read_file(f"expected.{kind}"))
    else:
        assert made == Path(f"expected.{kind}").read_bytes()
    assert (0 < report["rows"] < report["points"], os.listdir("spare")) == (True, [])


def test_compressed_lidar(pinpoly):
    Path("town.laz.gz").write_bytes(gzip.compress(TOWN.read_bytes()))
    assert pinpoly.classify("town.laz.gz", TOWN_LAYER, "out.laz")["points"] == 12_000


@pytest.mark.parametrize("kind", ["csv", "laz", "parquet", "arrows", "geojson"])
@pytest.mark.parametrize("ignored", [False, True])
def test_a_closed_pipe_ends_quietly(kind, ignored):
    reader, writer = os.pipe()
    os.close(reader)
    words = [PROGRAM, "classify", TOWN, "-p", TOWN_LAYER, "--format", kind, "-o", "-", "-q"]
    done = subprocess.run(words, stdout=writer, stderr=-1, restore_signals=not ignored)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_json_logs(pinpoly):
    flags = ("--bbox", "0,0,1,1", "-o", "o.laz", "--log-format", "json")
    lines = [json.loads(line) for line in pinpoly.run("clip", TOWN, *flags).errors.splitlines()]
    assert [line["level"] for line in lines] == ["warning", "info"]
    assert (lines[1]["points"], lines[1]["time"][-1]) == (12_000, "Z")
    wrong = pinpoly.run("clip", "--nope", *flags, status=2)
    assert json.loads(wrong.errors)["level"] == "error"


def test_a_configuration_file(pinpoly):
    Path("job.toml").write_text(f"""
        points = ["{TOWN}"]
        polygons = "{TOWN_LAYER}"
        output = "general.csv"
        overwrite = true
        ignore-class = [7, 18]
        value = ["z"]  # Only stats has it.
        [stats]
        output = "-"
        percentile = [50, 99.5]
        field = ["name", "kind"]
        [classify]
        class = 6
    """)
    flags = ("--value", "z", "--percentile", "50,99.5", "--field", "name", "--field", "kind")
    expected = pinpoly.run("stats", TOWN, "-p", TOWN_LAYER, "-o", "-", *flags).stdout
    assert pinpoly.run("stats", "--config", "job.toml").stdout == expected
    flags = ("--config", "job.toml", "--bbox", "0,0,1e7,1e7", "--class-from", "fid", "-o", "o.laz")
    assert "12,000 of 12,000" in pinpoly.run("classify", *flags).errors
    pinpoly.run("clip", "--config", "job.toml")
    assert Path("general.csv").exists()


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("\nthreds = 2", "line 2: 'threds' is no flag"),
        ("[stats]\nclass = 6", "no flag of stats"),
        ("overwrite = 'yes'", "true or false"),
        ("threads = ", "line 1"),
        ("threads = 0", "--threads"),
    ],
)
def test_a_bad_configuration_file(pinpoly, text, saying):
    Path("job.toml").write_text(text)
    pinpoly.refuses(STOPS, TOWN_LAYER, "o.csv", "--config", "job.toml", saying=saying, status=2)


def shell(name, script):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, "-c", script], stdout=-1, check=True, text=True).stdout.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [("sp", "split"), ("clip --inv", "--invert"), ("stats --overlap sm", "smallest")],
)
def test_completions(pinpoly, line, expected):
    for name in "bash", "zsh", "fish":
        Path(name).write_bytes(pinpoly.run("completions", name).stdout)
    words = f"COMP_WORDS=(pinpoly {line}); COMP_CWORD={len(line.split())}"
    assert shell("bash", f'. ./bash; {words}; _pinpoly; echo "${{COMPREPLY[@]}}"') == [expected]
    assert shell("fish", f"source fish; complete -C 'pinpoly {line}'")[0] == expected
    # zsh completes only at a terminal, so this checks what the script would offer it.
    show = '_arguments() { print -l -- "$@" }; _describe() { print -l -- "${names[@]}" }'
    words = f"words=(pinpoly {line}); CURRENT={len(line.split()) + 1}"
    assert expected in " ".join(shell("zsh", f"{show}; {words}; f() {{ . ./zsh }}; f"))


def test_the_man_page_has_every_flag(pinpoly):
    page = pinpoly.run("manual").stdout.decode().replace("\\-", "-")
    for command in "classify", "clip", "split", "stats", "preview", "bench":
        words = pinpoly.run(command, "--help").stdout.decode().split()
        flags = {word.rstrip(",.;)") for word in words if word.startswith("--")} - {"--help"}
        assert [flag for flag in flags if flag not in page] == []
        assert f".SH pinpoly {command}\n" in page
