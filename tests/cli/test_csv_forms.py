"""One table, saved in every way that people save it, gives the same ids."""

import gzip
from pathlib import Path

import pyarrow as pa
import pytest
import shapely
from tables import first_ids, places, zones

from support import box, warned, write_layer

POINTS = places()
NAME = "Café {i}"


def lines(header, row, comma=False):
    def number(value):
        return str(value).replace(".", "," if comma else ".")

    def one(i, lon, lat):
        wkb = shapely.to_wkb(
            shapely.set_srid(shapely.Point(lon, lat), 4326), True, include_srid=True
        )
        return row.format(i=i, lon=number(lon), lat=number(lat), wkb=wkb)

    return header, [one(i, *point) for i, point in enumerate(POINTS)]


# Each form is its header, its rows, its separator, and any lines above it.
FORMS = {
    "comma": (*lines("name,lon,lat", NAME + ",{lon},{lat}"), ",", ""),
    "latitude first": (*lines("LATITUDE|Longitude|n", "{lat}|{lon}|{i}"), "|", ""),
    "padded": (*lines("name, lon, lat", NAME + ", {lon}, {lat}"), ",", ""),
    "German": (*lines("Name;Breite;LÄNGE", NAME + ";{lat};{lon}", comma=True), ";", ""),
    "Spanish": (*lines("latitud\tlongitud", "{lat}\t{lon}", comma=True), "\t", ""),
    "quoted commas": (*lines('"lng","lat"', '"{lon}","{lat}"', comma=True), ",", ""),
    "line breaks": (*lines("note,x,y", '"a,\n""b"";{i}",{lon},{lat}'), ",", ""),
    "semicolons in text": (*lines("route,x,y", "10001;10002;10003;10004;{i},{lon},{lat}"), ",", ""),
    "false friends": (*lines("long_name,x_ray,lon,lat", "a,b,{lon},{lat}"), ",", ""),
    "title": (
        *lines("n,lon,lat", "{i},{lon},{lat}"),
        ",",
        "Lat, Lon of stops\nExported,2026,12\n\n",
    ),
    "padded title": (*lines("n;lon;lat", "{i};{lon};{lat}"), ";", "sep=;\nStops, all;;\n;;\n"),
    "comments": (*lines("n,lon,lat", "{i},{lon},{lat}"), ",", "# lon, lat in WGS 84\n#\n"),
    "commented header": (*lines("# x y z", "{lon} {lat} {i}"), " ", ""),
    "CloudCompare": (*lines("//X,Y,Z", "{lon},{lat},{i}"), ",", ""),
    "aligned": (*lines("  n   lon   lat", "{i:3}  {lon:>10} \t{lat:>10}"), " ", ""),
    "XYZ": (*lines(None, "{lon} {lat} {i}.5"), " ", ""),
    "XYZ with decimal commas": (*lines(None, "{lon} {lat} {i}", comma=True), " ", "# survey\n"),
    "WKT": (*lines("n,shape", "{i},POINT ({lon} {lat})"), ",", "Stops\n"),
    "WKT alone": (*lines("WKT", "point z({lon} {lat} 3)"), ",", ""),
    "WKT without a header": (*lines(None, "{i};POINT({lon} {lat})"), ";", ""),
    "PostGIS": (*lines("n,geom,2020", "{i},{wkb},7"), ",", ""),
    "EWKT": (*lines("n,geom", "{i},SRID=4326;POINT({lon} {lat})"), ",", ""),
    "pair": (*lines("n,Location", '{i},"({lat}, {lon})"'), ",", ""),
    "named pair": (*lines("n;LngLat", "{i};[{lon}, {lat}]"), ";", ""),
    "the same twice": (*lines("lat,lon,at", "{lat},{lon},POINT ({lon} {lat})"), ",", ""),
}


def given_and_expected(form, newline="\n"):
    header, rows, separator, above = FORMS[form]
    none = "nan" if separator == " " else ""
    added = [none if i is None else i for i in first_ids(POINTS)]
    if header:
        rows, added = [header, *rows], ["polygon_id", *added]
    tagged = [f"{row}{separator}{cell}" for row, cell in zip(rows, added, strict=True)]
    return [above.replace("\n", newline) + newline.join(t) + newline for t in (rows, tagged)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n")],
)
def test_forms(pinpoly, form, encoding, newline):
    given, expected = given_and_expected(form, newline)
    Path("in.txt").write_bytes(given.encode(encoding))
    pinpoly.classify("in.txt", zones(), "out.txt", "--chunk-size", 7)
    assert Path("out.txt").read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize(
    "names", ["Широта,Долгота", "纬度,经度", "szerokość,długość", "gpslatitude,gpslongitude"]
)
def test_other_names_mean_degrees(pinpoly, names):
    Path("in.csv").write_text(f"{names}\n52.1,4.1\n")
    assert pinpoly.classify("in.csv", zones(), "out.csv", "--strict")["matched"] == 1


def zstd(raw):
    return pa.compress(raw, "zstd", asbytes=True)


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstd)])
def test_compression_both_ways(pinpoly, suffix, pack):
    given, expected = (text.encode("utf-16-be") for text in given_and_expected("comma"))
    Path(f"in.csv.{suffix}").write_bytes(pack(given[:999]) + pack(given[999:]))
    pinpoly.classify(f"in.csv.{suffix}", zones(), f"out.csv.{suffix}")
    assert pa.input_stream(f"out.csv.{suffix}").read() == expected
    Path(f"in.csv.{suffix}").write_bytes(pack(given)[:-9])
    pinpoly.refuses(f"in.csv.{suffix}", zones(), "cut.csv", saying="cut short")


def test_utf16_pairs_across_reads(pinpoly):
    rows = "n,x,y\n" + "😀😀😀a,4.1,52.1\n" * 60_000
    Path("in.csv").write_text(rows, "utf-16")
    pinpoly.classify("in.csv", zones(), "out.csv")
    assert Path("out.csv").read_text("utf-16").replace(",0\n", "\n")[17:] == rows[6:]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_fields_take_the_files_encoding(pinpoly, encoding):
    Path("in.csv").write_text("é,x,y\n1,4.9,52.9\n", encoding)
    pinpoly.classify("in.csv", zones(), "out.csv", "--field", "zone")
    assert Path("out.csv").read_text(encoding).endswith(",1,Süd\n")


def test_encodings_are_never_mixed_or_cut_down(pinpoly):
    Path("in.csv").write_text("n,x,y\n" + "a,4.9,52.9\n" * 120_000 + "é,4.9,52.9\n", "cp1252")
    flags = ("--field", "zone")
    pinpoly.refuses("in.csv", zones(), "out.csv", *flags, saying="--encoding windows-1252")
    flags += ("--encoding", "windows-1252")
    pinpoly.refuses("in.csv", zones({"zone": "Łódź"}), "out.csv", *flags, saying="hold 'Łódź'")
    pinpoly.classify("in.csv", zones(), "out.csv", *flags)
    assert Path("out.csv").read_text("cp1252").endswith("é,4.9,52.9,1,Süd\n")


@pytest.mark.parametrize(
    ("text", "saying", "flags", "last"),
    [
        ("52.1,4.1\n", "latitude may come first", "--x 2 --y 1", "52.1,4.1,0"),
        ("7 4.1 52.1\n", "may be an id", "--x 2 --y 3", "7 4.1 52.1 0"),
        ("x;y\n4,100;52,100\n", "--decimal comma", "--decimal comma", "4,100;52,100;0"),
        ("at;n\n[4.1, 52.1];1\n", "--pair-order", "--pair-order lon-lat", "[4.1, 52.1];1;0"),
        ("a,b\nPOINT(1 1),POINT(4.1 52.1)\n", "--geometry 'b'", "--geometry b", "52.1),0"),
        ("x,y,lon,lat\n1,1,4.1,52.1\n", "--x 'lon' --y 'lat'", "--x lon", "52.1,0"),
        ("n,x,y\na,4.1,52.1,more\n", "--ragged", "--ragged", "a,4.1,52.1,0,more"),
        ("x,y\n4,1,52,1\n", "4 fields", None, None),
        ("x:y\n4.1:52.1\n", "--x and --y", "--delimiter :", "4.1:52.1:0"),
        ("1,2\n4.1,52.1\n", "no header", "--header --x 1 --y 2", "polygon_id\n4.1,52.1,0"),
    ],
)
def test_an_ambiguity_is_named_with_the_flag_that_settles_it(pinpoly, text, saying, flags, last):
    Path("in.csv").write_text(text)
    pinpoly.refuses("in.csv", zones(), "out.csv", saying=saying)
    if flags:
        pinpoly.classify("in.csv", zones(), "out.csv", *flags.split())
        assert Path("out.csv").read_text().endswith(last + "\n")


def test_skip_lines_and_no_header(pinpoly):
    Path("in.csv").write_text("1,4.1,52.1\nlon,x,y\n2,4.1,52.1\n")
    flags = ("--skip-lines", 1, "--no-header", "--x", 2, "--y", 3)
    pinpoly.classify("in.csv", zones(), "out.csv", *flags)
    assert Path("out.csv").read_text() == "1,4.1,52.1\nlon,x,y,\n2,4.1,52.1,0\n"


def test_a_guess_by_position_is_a_warning(pinpoly):
    Path("in.csv").write_text("500.5,5700.5\n")
    report = pinpoly.classify("in.csv", write_layer(box(0, 5000, 999, 6000)), "out.csv")
    assert report["matched"] == 1
    assert warned(report, "column 1 is taken as x")


def test_comments_and_spare_fields_among_the_rows(pinpoly):
    Path("in.csv").write_text("x,y,n\n4.1,52.1\n# paused\n4.1,52.1,a,b\n")
    report = pinpoly.classify("in.csv", zones(), "out.csv")
    assert report["points"] == 2
    expected = "x,y,n,polygon_id\n4.1,52.1,,0\n# paused\n4.1,52.1,a,0,b\n"
    assert Path("out.csv").read_text() == expected


def test_limits(pinpoly):
    Path("in.csv").write_text("x,y" + ",a" * 20_000 + "\n1,1" + ",1" * 20_000 + "\n")
    pinpoly.refuses("in.csv", zones(), "out.csv", saying="more than 20,000 columns")
    Path("in.csv").write_text('x,y\n1,1\n"' + "a" * 140_000_000)
    pinpoly.refuses("in.csv", zones(), "out.csv", saying=["line 3", "longer than 64 MiB"])
