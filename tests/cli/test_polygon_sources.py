"""Polygons from PostGIS, from standard input, and from a column of WKB in plain Parquet."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import geopandas
import pandas as pd
import pytest
import shapely

SQUARES = [shapely.box(i, 50, i + 1, 51) for i in range(3)]
PASSWORD = "not-for-logs"


class Database:
    """A server with a socket in a folder of its own, and no port."""

    def __init__(self, folder):
        self.programs = Path(os.environ["PINPOLY_POSTGRES"])
        self.folder = folder
        self.source = f"PG:host={folder} dbname=postgres user=gis password={PASSWORD}"

    def call(self, program, *words, **options):
        env = {
            "PGHOST": str(self.folder),
            "PGPASSWORD": PASSWORD,
            "PGDATA": str(self.folder / "data"),
        }
        subprocess.run(
            [self.programs / program, *words], env=env, check=True, cwd=self.folder, **options
        )

    def sql(self, text):
        self.call("psql", "-qU", "gis", "-v", "ON_ERROR_STOP=1", "-c", text, "postgres")


@pytest.fixture(scope="module")
def server():
    if "PINPOLY_POSTGRES" not in os.environ:
        pytest.skip("PINPOLY_POSTGRES does not name the folder of PostgreSQL's programs")
    # A socket's path must be short. PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        database = Database(Path(name))
        (database.folder / "password").write_text(PASSWORD)
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(name, **user)
        database.call(
            "initdb",
            "-U",
            "gis",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "-N",
            **user,
        )
        settings = f"-k {name} -c listen_addresses= -c fsync=off -c log_statement=all"
        database.call("pg_ctl", "start", "-l", "log", "-o", settings, **user)
        try:
            database.sql("create extension postgis")
            yield database
        finally:
            database.call("pg_ctl", "stop", "-m", "immediate", **user)


@pytest.fixture
def database(server):
    server.sql("""drop table if exists zones, parks;
        create table zones as select 10 + i as id, 'zöne ' || i as name, ST_Transform(
          ST_MakeEnvelope(i, 50, i + 1, 51, 4326), 3857)::geometry(Polygon, 3857) as shape
          from generate_series(0, 2) i;
        alter table zones add primary key (id)""")
    return server


@pytest.fixture(autouse=True)
def points(pinpoly):
    Path("in.csv").write_text("lon,lat\n0.5,50.5\n1.5,50.5\n2.5,50.5\n")


def found(column="polygon_id", path="out.csv"):
    return pd.read_csv(path)[column].fillna(-1).tolist()


def test_postgis(pinpoly, database):
    url = f"postgresql://gis:{PASSWORD}@/postgres?host={database.folder}"
    for source in database.source, url:
        pinpoly.classify("in.csv", source, "out.csv", "--field", "name", "--strict", env={})
        assert (found(), found("name")) == ([10, 11, 12], ["zöne 0", "zöne 1", "zöne 2"])


def test_the_server_runs_where(pinpoly, database):
    condition = "name ~ '[02]$' and ST_Area(shape) > 0"
    pinpoly.classify("in.csv", database.source, "out.csv", "--where", condition)
    assert found() == [10, -1, 12]
    assert condition in (database.folder / "log").read_text()
    pinpoly.refuses(
        "in.csv", database.source, "new.csv", "--where", "gone = 1", saying=["--where", "gone"]
    )


def test_a_database_with_several_tables(pinpoly, database):
    database.sql("create table parks as select * from zones where id = 11")
    pinpoly.refuses("in.csv", database.source, "out.csv", saying=["parks", "zones", "--layer"])
    words = ("--with", f"p={database.source}", "--p.layer", "parks", "--filter", "inside(p)")
    pinpoly.classify("in.csv", database.source, "out.csv", "--layer", "zones", *words)
    assert found() == [-1, 11, -1]


def test_resume_sees_changes_in_the_database(pinpoly, database):
    words = (
        "classify",
        "in.csv",
        "-p",
        database.source,
        "--field",
        "name",
        "-o",
        "out.csv",
        "--resume",
    )
    pinpoly.run(*words)
    database.sql("update zones set name = name where id = 10")
    assert "up to date" in pinpoly.run(*words).errors
    database.sql("update zones set name = 'new' where id = 11")
    pinpoly.run(*words)
    assert found("name")[1] == "new"
    database.sql("update zones set shape = ST_Translate(shape, 1e6, 0) where id = 12")
    pinpoly.run(*words)
    assert found() == [10, 11, -1]


def test_no_password_is_shown_or_stored(pinpoly, database):
    words = ("-o", "out/", "-v", "--report", "report.json", "--trace", "trace.json", "--resume")
    errors = pinpoly.run("classify", "in.csv", "-p", database.source, *words).errors
    wrong = pinpoly.run("classify", "in.csv", "-p", database.source + "x", *words, status=1).errors
    assert "password authentication failed" in wrong
    stored = [path.read_text() for path in Path().rglob("*") if path.is_file()]
    assert PASSWORD not in "".join([errors, wrong, *stored])


@pytest.mark.module
def test_an_index_from_postgis(module, database):
    index = module.Index(database.source, where="id > 10", points_crs=4326)
    assert list(index.locate([0.5, 1.5, 2.5], [50.5] * 3)) == [-1, 0, 1]
    assert PASSWORD.encode() not in index.__getstate__()[1]


@pytest.mark.parametrize(
    "name", ["a.geojson", "a.geojsonl", "a.gpkg", "a.fgb", "a.parquet", "a.shp.zip"]
)
def test_standard_input(pinpoly, name):
    frame = geopandas.GeoDataFrame({"name": list("abc")}, geometry=SQUARES, crs=4326)
    frame.to_parquet(name) if name.endswith("parquet") else frame.to_file(name)
    pinpoly.classify(
        "in.csv", "-", "out.csv", "--field", "name", "--strict", input=Path(name).read_bytes()
    )
    assert found("name") == list("abc")
    with open(name) as file:
        done = pinpoly.run(
            "clip", "in.csv", "-p", "-", "--where", "name = 'b'", "-o", "-", stdin=file
        )
    assert done.stdout == b"lon,lat\n1.5,50.5\n"


def test_standard_input_as_a_table_empty_or_twice(pinpoly):
    table = pd.DataFrame({"outline": shapely.to_wkb(SQUARES, hex=True), "n": [5, 6, 7]})
    flags = ("--polygons-geometry", "outline", "--id", "n")
    pinpoly.classify("in.csv", "-", "out.csv", *flags, input=table.to_csv().encode())
    assert found() == [5, 6, 7]
    pinpoly.refuses("in.csv", "-", "new.csv", saying="standard input: it is empty", input=b"")
    pinpoly.refuses("-", "-", "new.csv", saying="named twice", status=2, input=b"")


LISTS = {
    "wkt": "\n".join(shapely.to_wkt(SQUARES)),
    "ewkt, from Notepad": "\ufeff" + "".join(f"SRID=4326;{one.wkt}\r\n" for one in SQUARES),
    "folded": "\n\n".join(shapely.to_wkt(SQUARES)).replace(", ", ",\n  "),
    "on one line": " ".join(shapely.to_wkt(SQUARES)).lower(),
    "hex": "\r\n".join(shapely.to_wkb(shapely.set_srid(SQUARES, 4326), True, include_srid=True)),
    "bytea": "".join(f"\\x{one.wkb.hex()}\n" for one in SQUARES),
}


@pytest.mark.parametrize("form", LISTS)
@pytest.mark.parametrize("source", ["-", "zones.wkt"])
def test_a_list_of_shapes(pinpoly, form, source):
    text = LISTS[form].encode()
    Path("zones.wkt").write_bytes(text)
    crs = () if form.startswith(("ewkt", "hex")) else ("--polygons-crs", "EPSG:4326")
    pinpoly.classify("in.csv", source, "out.csv", "--strict", *crs, input=text)
    assert found() == [0, 1, 2]


def test_a_list_of_shapes_with_faults(pinpoly):
    for text, saying in [
        (LISTS["wkt"][:-9], "feature 2: its value in 'shape' is not whole"),
        (LISTS["hex"][:-8], "feature 2: its value in 'shape' is not whole"),
        (LISTS["wkt"] + "|name", "feature 3: its value in 'shape' is not whole"),
        (LISTS["hex"].replace("\r\n", " "), "feature 0: its value in 'shape' is not whole"),
        (
            f"{SQUARES[0]}\nPOLYGON EMPTY {SQUARES[1]}",
            "feature 1: its value in 'shape' is not whole",
        ),
        ("SRID=3857;" + LISTS["wkt"], "feature 1: its value in 'shape' has another SRID"),
    ]:
        pinpoly.refuses("in.csv", "-", "out.csv", saying=saying, input=text.encode())
    Path("zones.txt").write_text(LISTS["wkt"])
    words = ("in.csv", "-p", "zones.txt", "-o", "zones.txt", "--format", "csv", "--overwrite")
    pinpoly.run("classify", *words, status=None)
    assert Path("zones.txt").read_text() == LISTS["wkt"]


@pytest.mark.parametrize("form", ["wkt", "wkb_hex"])
def test_a_second_shape_in_a_cell_is_an_error(pinpoly, form):
    one, other = (getattr(square, form) for square in SQUARES[:2])
    pd.DataFrame({"n": [5, 6], "outline": [one, f"{one};{other}"]}).to_parquet("zones.parquet")
    flags = ("--polygons-geometry", "outline")
    pinpoly.refuses("in.csv", "zones.parquet", "out.csv", *flags, saying="feature 1: its value")


def test_a_header_like_wkt_is_a_header(pinpoly):
    pd.DataFrame({"Point (1)": [5, 6, 7], "WKT": SQUARES}).to_csv("zones.csv", index=False)
    pinpoly.classify("in.csv", "zones.csv", "out.csv", "--id", "Point (1)")
    assert found() == [5, 6, 7]


def test_wkb_in_a_named_layer(pinpoly):
    pd.DataFrame({"n": [5, 6, 7], "outline": shapely.to_wkb(SQUARES)}).to_parquet("zones.parquet")
    words = ("clip", "in.csv", "--with", "z=zones.parquet", "--filter", "z.n = 6", "-o", "-")
    assert "--z.polygons-geometry 'outline', and --z.crs" in pinpoly.run(*words, status=1).errors
    done = pinpoly.run(*words, "--z.polygons-geometry", "outline", "--z.crs", "EPSG:4326")
    assert done.stdout == b"lon,lat\n1.5,50.5\n"


def test_wkb_in_plain_parquet(pinpoly):
    pd.DataFrame({"n": [5, 6, 7], "outline": shapely.to_wkb(SQUARES)}).to_parquet("zones.parquet")
    pinpoly.refuses("in.csv", "zones.parquet", "out.csv", saying="--polygons-geometry 'outline'")
    flags = ("--polygons-geometry", "outline", "--polygons-crs", "EPSG:4326", "--where", "n > 5")
    pinpoly.classify("in.csv", "zones.parquet", "out.csv", *flags, "--id", "n", "--strict")
    assert found() == [-1, 6, 7]
