"""Each row comes back byte for byte, with the new columns in its own dialect."""

import csv
import gzip
import io
import random
from pathlib import Path

import pytest

from support import box, warned, write_layer


def zone(name="North"):
    return write_layer((box(0, 0, 10, 10), {"name": name, "share": 0.5}))


def tagged(pinpoly, text, *flags):
    Path("in.csv").write_bytes(text)
    pinpoly.classify("in.csv", zone(), "out.csv", *flags)
    return Path("out.csv").read_bytes()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (b"x,y\n1,1\n20,1\n", b"x,y,polygon_id\n1,1,0\n20,1,\n"),
        (b"x,y\r\n1,1\r\n2,2", b"x,y,polygon_id\r\n1,1,0\r\n2,2,0"),
        (b"x,y\r1,1\r", b"x,y,polygon_id\r1,1,0\r"),
        (b"\xef\xbb\xbfX\tY\n1e0\t+1\n", b"\xef\xbb\xbfX\tY\tpolygon_id\n1e0\t+1\t0\n"),
        (b'"y"|"x"\n" 1 "|1\n', b'"y"|"x"|polygon_id\n" 1 "|1|0\n'),
        (b'n,x,y\n"a,""b""\n\xe9",1,1\n', b'n,x,y,polygon_id\n"a,""b""\n\xe9",1,1,0\n'),
        (b'n,x,y\n5" nail,1,1\n', b'n,x,y,polygon_id\n5" nail,1,1,0\n'),
        (b"x,y,a,b\n1,1\n\n2,2,,,,\n", b"x,y,a,b,polygon_id\n1,1,,,0\n\n2,2,,,0,,\n"),
        (b"x,y\n", b"x,y,polygon_id\n"),
        (
            b"x,y\n\xe2\x88\x920,1\n\xe2\x88\x921,1",
            b"x,y,polygon_id\n\xe2\x88\x920,1,0\n\xe2\x88\x921,1,",
        ),
        (b"remark,x,y\nstray \0,1,1\n", b"remark,x,y,polygon_id\nstray \0,1,1,0\n"),
    ],
)
def test_forms(pinpoly, given, expected):
    assert tagged(pinpoly, given) == expected


def test_decimal_commas_go_both_ways(pinpoly):
    out = tagged(pinpoly, b"x;y\n9,5;1\n10,5;1\n", "--field", "share")
    assert out == b"x;y;polygon_id;share\n9,5;1;0;0,5\n10,5;1;;\n"


def test_columns_by_number(pinpoly):
    assert tagged(pinpoly, b"a,b,c\n50,1,1\n", "--x", 2, "--y", "C").endswith(b"50,1,1,0\n")


def test_unusable_rows_stay_and_are_counted(pinpoly):
    Path("in.csv").write_text('n,x,y\n"two\nlines",1,1\na,,1\nb,nan,1\nc,1,1m\n')
    report = pinpoly.classify("in.csv", zone(), "out.csv")
    assert (report["points"], report["matched"]) == (4, 1)
    assert warned(
        report, "3 rows without usable coordinates, kept as unmatched; the first is on line 4"
    )


@pytest.mark.parametrize(
    ("name", "flags", "cell"),
    [
        ('a,"b"', [], '"a,""b"""'),
        ("=1+1", [], "'=1+1"),
        ("=1+1", ["--no-formula-guard"], "=1+1"),
        ("-5", [], "-5"),
    ],
)
def test_attribute_text_stays_text(pinpoly, name, flags, cell):
    Path("in.csv").write_text("x,y\n1,1\n")
    pinpoly.classify("in.csv", zone(name), "out.csv", "--field", "name", *flags)
    assert Path("out.csv").read_text().splitlines()[1] == "1,1,0," + cell


def test_gzip_through_pipes(pinpoly):
    packed = gzip.compress(b"x,y\n1,") + gzip.compress(b"1\n")
    done = pinpoly.run("classify", "-", "-p", zone(), "-o", "-", input=packed)
    assert done.stdout == b"x,y,polygon_id\n1,1,0\n"


@pytest.mark.parametrize("flags", ["", "--chunk-size 1", "--chunk-size 77 --threads 5"])
def test_random_rows_across_chunks(pinpoly, flags):
    dice = random.Random(3)
    rows = [["text", "x", "y"]]
    for _ in range(30_000):
        text = "".join(dice.choices('ab ,"\n\r', k=dice.choice([0, 3, 150])))
        rows.append([text, dice.uniform(-5, 15), dice.randint(-5, 15)])
    ids = ["polygon_id"] + [0 if 0 <= x <= 10 and 0 <= y <= 10 else "" for _, x, y in rows[1:]]
    given, expected = io.StringIO(), io.StringIO()
    csv.writer(given).writerows(rows)
    csv.writer(expected).writerows([*row, i] for row, i in zip(rows, ids, strict=True))
    out = tagged(pinpoly, given.getvalue().encode(), *flags.split())
    assert out == expected.getvalue().encode()


@pytest.mark.parametrize(
    ("text", "flags", "saying"),
    [
        (b"", "", "empty"),
        (b"a,b\n1,1\n", "", ["--x and --y", "a, b"]),
        (b"x,y\n1,1\n", "--x east", ["'east'", "x, y"]),
        (b"start_lon,start_lat,end_lon,end_lat\n1,1,1,1\n", "", "--x 'end_lon' --y 'end_lat'"),
        (b"n,x,y\na,1,1\nSmith, J,1,1\n", "", ["line 3", "4 fields"]),
        (b'n,x,y\na,1,1\n"b,1,1\nc,1,1\n', "", ["line 3", "never closed"]),
        (b"x,y,polygon_id\n1,1,4\n", "", "--prefix"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "", "in no format"),
        (gzip.compress(b"x,y\n" + b"1,1\n" * 999, mtime=0)[:-9], "", "cut short"),
    ],
)
def test_bad_tables(pinpoly, text, flags, saying):
    Path("in.csv").write_bytes(text)
    pinpoly.refuses("in.csv", zone(), "out.csv", *flags.split(), saying=saying)
