"""Object storage gives the results of local files, whatever the network does."""

import json
import shutil
import subprocess
import uuid
from pathlib import Path
from urllib.parse import quote

import geopandas
import pyarrow.parquet as pq
import pytest
from clouds import random_cloud, written
from lands import land, save_cloud
from s3 import HOST, SECRET, Mock, Proxy, ask, seaweed
from scenes import files_in
from tables import places, trips, zones
from tiles import strip_layer, write_tiles

from support import TOWN, TOWN_LAYER


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS is not installed")
    with seaweed(tmp_path_factory.mktemp("s3")) as ports:
        yield ports


class Store:
    """A fresh folder in a bucket. `put` and `get` use SeaweedFS's filer, so no fault hits them."""

    def __init__(self, ports):
        self.proxy, self.filer, self.name = Proxy(ports[0]), ports[1], uuid.uuid4().hex
        self.url, self.options = f"s3://data/{self.name}", {"env": self.proxy.environment()}

    def put(self, *paths, bucket="data"):
        for path in map(Path, paths):
            for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
                place = f"/buckets/{bucket}/{self.name}/{file}"
                assert ask(self.filer, "PUT", place, file.read_bytes())[0] == 201

    def get(self, path):
        status, _, body = ask(self.filer, "GET", quote(f"/buckets/data/{self.name}/{path}"))
        return body if status == 200 else None


@pytest.fixture
def store(server):
    made = Store(server)
    yield made
    made.proxy.shutdown()
    made.proxy.server_close()


@pytest.mark.parametrize("share", [0, 0.15])
@pytest.mark.parametrize(
    ("verb", "out"),
    [
        ("classify", "o/"),
        ("clip", "o/all.laz"),
        ("split", "o/{name}.laz"),
        ("stats", "o/s.parquet"),
    ],
)
def test_tiles(pinpoly, store, share, verb, out):
    write_tiles(6, 60_000)
    Path("o").mkdir()
    Path("p").mkdir()
    geopandas.read_file(strip_layer()).to_file("p/strips.shp")
    store.put("in", "p")
    expected = pinpoly.job(verb, "in", "p/strips.shp", out)
    store.proxy.share, url = share, store.url
    report = pinpoly.job(verb, f"{url}/in/", f"{url}/p/strips.shp", f"{url}/{out}", **store.options)
    assert {name: store.get(f"o/{name}") for name in files_in("o")} == files_in("o") != {}
    assert (report["matched"], len(report["warnings"])) == (expected["matched"], 1)
    assert set(store.proxy.faults) == ({"drop", "cut", "503"} if share else set())


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "arrow", "gpkg"])
def test_tables(pinpoly, store, kind):
    pq.write_table(trips(places(50_000)).select(["trip", "lon", "lat"]), "all.parquet")
    pinpoly.clip("all.parquet", zones(), f"in.{kind}", "--buffer", 9000)
    store.put(f"in.{kind}")
    pinpoly.classify(f"in.{kind}", zones(), "local.parquet")
    store.proxy.share = 0.3
    pinpoly.classify(f"{store.url}/in.{kind}", zones(), "remote.parquet", **store.options)
    assert Path("remote.parquet").read_bytes() == Path("local.parquet").read_bytes()


def test_from_raw_tiles_to_heights(pinpoly, store):
    x, y, z, _ = land()
    for i, part in enumerate([x < 100, x >= 100]):
        save_cloud(f"in/{i}.laz", x[part], y[part], z[part])
    store.put("in")
    store.proxy.share = 0.15
    for url in ".", store.url:
        pinpoly.run("ground", f"{url}/in/", "-o", f"{url}/o/ground/", **store.options)
        pinpoly.run("terrain", f"{url}/o/ground/", "-o", f"{url}/o/terrain.tif", **store.options)
        flags = ("--terrain", f"{url}/o/terrain.tif", "--value", "hag")
        pinpoly.stats(f"{url}/in/", TOWN_LAYER, f"{url}/o/heights.csv", *flags, **store.options)
    assert len(files_in("o")) == 4
    assert {name: store.get(f"o/{name}") for name in files_in("o")} == files_in("o")


def test_a_pattern_over_several_pages_of_a_listing(pinpoly, store):
    Path("in").mkdir()
    for i in range(1100):
        Path(f"in/{i:04}.{'csv' if i % 100 == 99 else 'md'}").write_text("lon,lat\n4.1,52.1\n")
    store.put("in")
    second_pages = []

    def spoils(method, path):  # The first few tries for the second page.
        second_pages.extend([path] * ("marker" in path or "continuation" in path))
        return path in second_pages and len(second_pages) < 7

    store.proxy.spoils = spoils
    assert pinpoly.stats(f"{store.url}/in/*.csv", zones(), "o.csv", **store.options)["points"] == 11


def test_an_upload_is_whole_or_nothing(pinpoly, store):
    written(random_cloud(1, 1_500_000), "in.las")  # Three parts.
    job = ("in.las", strip_layer(), f"{store.url}/out.las", "--class", 6)
    store.proxy.spoils = lambda method, path: "partNumber=2" in path
    options = {"env": store.options["env"] | {"GDAL_HTTP_MAX_RETRY": "1"}}
    done = pinpoly.run("classify", job[0], "-p", job[1], "-o", job[2], status=1, **options)
    assert ("cannot write it" in done.errors, store.get("out.las")) == (True, None)
    store.proxy.spoils, store.proxy.share = lambda *_: False, 0.3
    pinpoly.classify(*job, **store.options)
    pinpoly.classify(*job[:2], "out.las", *job[3:])
    assert store.get("out.las") == Path("out.las").read_bytes()
    pinpoly.refuses(*job, saying="already exists", **store.options)


def test_resume(pinpoly, store):
    write_tiles(4)
    store.put("in")
    job = (f"{store.url}/in", "-p", strip_layer(), "-o", f"{store.url}/o/", "--report", "-")
    options = {"env": store.options["env"] | {"GDAL_HTTP_MAX_RETRY": "1"}}
    store.proxy.spoils = lambda method, path: method == "PUT" and "001.laz" in path
    pinpoly.run("classify", *job, status=3, **options)
    store.proxy.spoils = lambda *_: False
    report = json.loads(pinpoly.run("classify", *job, "--resume", **options).stdout)
    assert [file["status"] for file in report["files"]] == ["skipped", "skipped", "done", "skipped"]


def test_http_and_its_secrets(pinpoly, store):
    shutil.copy(TOWN, "town.laz")
    store.put("town.laz", bucket="open")
    store.proxy.share = 0.2
    base = f"http://{HOST}:{store.proxy.server_port}/open/{store.name}"
    urls = [f"{base}/{name}.laz?token=hush-hush" for name in ("town", "gone")]
    words = ("classify", *urls, "-p", TOWN_LAYER, "-o", "o/", "-v", "--report", "-")
    done = pinpoly.run(*words, status=3, **store.options)
    pinpoly.classify(TOWN, TOWN_LAYER, "local.laz")
    assert files_in("o") == {"town.laz": Path("local.laz").read_bytes()}
    state = b"".join(path.read_bytes() for path in Path("o/.pinpoly").iterdir())
    assert b"hush" not in done.stdout + done.stderr + state
    assert "gone.laz?***: cannot open it: there is no such object" in done.errors


def test_wrong_keys_and_missing_things(pinpoly, store):
    shutil.copy(TOWN, "town.laz")
    store.put("town.laz")
    wrong = {"env": store.options["env"] | {"AWS_SECRET_ACCESS_KEY": SECRET + "-wrong"}}
    done = pinpoly.run("info", f"{store.url}/town.laz", status=1, **wrong)
    assert ("credentials" in done.errors, SECRET in done.errors) == (True, False)
    assert b"12,000" in pinpoly.run("info", f"{store.url}/town.laz", **store.options).stdout
    pinpoly.refuses(f"{store.url}/gone.laz", TOWN_LAYER, "o.laz", saying="no such", **store.options)
    store.proxy.spoils = lambda *_: True
    pinpoly.refuses(
        f"{store.url}/town.laz", TOWN_LAYER, "o.laz", saying="11 times", **store.options
    )


POINTS = b"lon,lat\n4.1,52.1\n"
STORES = ["s3", "gs", "az"]
READS = ("HEAD", "GET")


@pytest.fixture
def mock():
    with Mock() as made:
        made.objects["in/a.csv"] = POINTS
        yield made
        made.shutdown()


@pytest.mark.parametrize("scheme", [*STORES, "http"])
@pytest.mark.parametrize("text", ["response_code=404", "error code : 403"])
def test_the_text_of_an_error_decides_nothing(pinpoly, mock, scheme, text):
    body = f'<?xml version="1.0"?><Error><Code>SlowDown</Code><Message>{text}</Message></Error>'
    mock.fail(("GET", "LIST"), 503, 5, body)
    report = pinpoly.stats(f"{mock.url(scheme)}/in/a.csv", zones(), "o.csv", env=mock.environment())
    assert report["points"] == 1


@pytest.mark.parametrize("scheme", STORES)
@pytest.mark.parametrize("actions", [READS, ("LIST",), ("PUT",), ("DELETE",)], ids="+".join)
@pytest.mark.parametrize("status", [401, 403, 429, 503])
def test_the_status_decides(pinpoly, mock, scheme, actions, status):
    mock.objects["out.qix"] = b"An index of an earlier output, which the job removes."
    mock.fail(actions, status, 5)
    url = mock.url(scheme)
    words = ("stats", f"{url}/in/", "-p", zones(), "-o", f"{url}/out.shp", "--overwrite")
    done = pinpoly.run(*words, status=int(status < 429), env=mock.environment())
    if status < 429:
        assert "Check the path and the credentials" in done.errors
    else:
        assert ("out.shp" in mock.objects, "out.qix" in mock.objects) == (True, False)


@pytest.mark.parametrize("scheme", [*STORES, "http"])
@pytest.mark.parametrize(("status", "saying"), [(404, "no such object"), (403, "credentials")])
def test_a_final_answer_is_asked_for_once(pinpoly, mock, scheme, status, saying):
    mock.fail(READS, status, 99)
    job = (f"{mock.url(scheme)}/in/b.csv", zones(), "o.csv")
    pinpoly.refuses(*job, saying=saying, env=mock.environment())
    assert len(mock.requests) == len(set(mock.requests))


@pytest.mark.parametrize("scheme", STORES)
def test_a_new_output_is_looked_for_once(pinpoly, mock, scheme):
    url, environment = mock.url(scheme), mock.environment() | {"GDAL_HTTP_MAX_RETRY": "0"}
    pinpoly.run("classify", f"{url}/in/a.csv", "-p", zones(), "-o", f"{url}/o.csv", env=environment)
    before_upload = mock.requests[: mock.requests.index(("PUT", "o.csv"))]
    assert [key for _, key in before_upload].count("o.csv") == 1


@pytest.mark.parametrize("scheme", STORES)
def test_a_failed_listing_does_not_hide_a_folder(pinpoly, mock, scheme):
    mock.fail(("LIST",), 503, 2)
    report = pinpoly.stats(f"{mock.url(scheme)}/in", zones(), "o.csv", env=mock.environment())
    assert report["points"] == 1


def test_a_signed_link_that_refuses_head_is_retried(pinpoly, mock):
    signed = f"{mock.url('http')}/in/a.csv?X-Amz-Signature=dummy&X-Amz-Expires=600"

    def fault(action, key):
        if key == "link.csv":
            return 302, {"Location": signed}, b""
        if action == "HEAD":
            return 403, {}, b""
        if mock.requests.count((action, key)) in (2, 4):  # Two tries get the size, then one byte.
            return 206, {"Content-Range": f"bytes 0-0/{len(POINTS)}"}, POINTS[:1]
        return None

    mock.fault = fault
    report = pinpoly.stats(f"{mock.url('http')}/link.csv", zones(), "o.csv", env=mock.environment())
    assert (report["points"], mock.requests.count(("HEAD", "in/a.csv"))) == (1, 3)


def test_an_archived_object_is_an_error(pinpoly, mock):
    mock.objects["in/b.csv"] = POINTS
    entry = (
        "<Contents><Key>in/{}.csv</Key><Size>17</Size><StorageClass>{}</StorageClass></Contents>"
    )
    entries = entry.format("a", "STANDARD") + entry.format("b", "GLACIER")
    listing = f"<ListBucketResult><Prefix>in/</Prefix>{entries}</ListBucketResult>".encode()
    refusal = b'<?xml version="1.0"?><Error><Code>InvalidObjectState</Code></Error>'
    replies = {("LIST", ""): (200, {}, listing), ("GET", "in/b.csv"): (403, {}, refusal)}
    mock.fault = lambda *request: replies.get(request)
    words = ("stats", "s3://data/in/", "-p", zones(), "-o", "o.csv")
    errors = pinpoly.run(*words, status=3, env=mock.environment()).errors
    assert "in/b.csv" in errors
    assert "archived" in errors


@pytest.mark.parametrize("scheme", STORES)
def test_remote_folders_that_give_no_points(pinpoly, mock, scheme):
    mock.objects |= {"t/0.parquet": b"PAR1", "t/_delta_log/0.json": b"{}"}
    for folder, saying in ("t/", "Delta Lake"), ("none/", "no point files"):
        url = f"{mock.url(scheme)}/{folder}"
        pinpoly.refuses(url, zones(), "o.csv", saying=saying, env=mock.environment())


def test_a_companion_that_is_refused_counts_as_missing(pinpoly, mock):
    """As under a signed URL, whose signature fits one object."""
    subprocess.run(["ogr2ogr", "zones.gpkg", zones()], check=True)
    mock.objects |= {"zones.gpkg": Path("zones.gpkg").read_bytes()}
    mock.fault = lambda action, key: None if key in mock.objects else (403, {}, b"")
    url = mock.url("http")
    words = (f"{url}/in/a.csv", f"{url}/zones.gpkg?sig=1", "o.csv")
    assert pinpoly.stats(*words, env=mock.environment())["matched"] == 1
    assert ("HEAD", "zones.gpkg-wal") in mock.requests
