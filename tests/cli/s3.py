"""A real S3 server on loopback, a proxy that injects faults, and a mock of all three stores."""

import contextlib
import http.client
import http.server
import json
import os
import random
import socket
import subprocess
import threading
import time
from urllib.parse import parse_qs, unquote, urlsplit

KEY, SECRET = "dummy-access-key", "dummy-secret-key-0123456789"
HOST = "127.0.0.1"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1]
            for _ in range(count)
        ]


def ask(port, method, path, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=30)) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.getheaders(), reply.read()


@contextlib.contextmanager
def seaweed(folder):
    """Yields the port. The bucket `data` takes the keys above, and anyone may use `open`."""
    identities = [
        {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]},
        {"name": "anonymous"},
    ]
    identities[0]["actions"] = ["Admin", "Read", "Write", "List"]
    identities[1]["actions"] = ["Read:open", "List:open"]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "filer", "master", "volume")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(8), strict=True))
    words = ["weed", "server", "-s3", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"]
    words += [f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    words += ["-master.volumeSizeLimitMB=200", "-volume.max=60", "-master.raftHashicorp"]
    words += [f"-{name}={port}" for name, port in ports.items()]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(words, stdout=log, stderr=log, cwd=folder)
    try:
        deadline = time.monotonic() + 90
        while not is_ready(ports):
            assert server.poll() is None and time.monotonic() < deadline, folder / "log"  # noqa: PT018
            time.sleep(0.2)
        yield ports["s3.port"], ports["filer.port"]
    finally:
        server.kill()
        server.wait()


def is_ready(ports):
    try:
        made = [
            ask(ports["filer.port"], "PUT", f"/buckets/{name}/.ready", bytes(9999))[0]
            for name in ("data", "open")
        ]
        return made == [201, 201] and ask(ports["s3.port"], "HEAD", "/open/.ready")[0] == 200
    except OSError:
        return False


class Faults(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.choose(self.command, self.path)
        self.close_connection = fault is not None
        if fault == "drop":
            return
        if fault == "503":
            status, headers, reply = 503, [("Content-Length", "0")], b""
        else:
            status, headers, reply = ask(proxy.target, self.command, self.path, body, self.headers)
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() == "transfer-encoding":
                name, value = "Content-Length", len(reply)
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply[: len(reply) // 2] if fault == "cut" else reply)
        proxy.bytes_sent += len(reply)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


class Proxy(http.server.ThreadingHTTPServer):
    """Fails a random share of the requests, and answers 503 wherever `spoils` is true."""

    request_queue_size = 128

    def __init__(self, target, handler=Faults):
        super().__init__((HOST, 0), handler)
        self.target, self.share, self.faults, self.bytes_sent = target, 0, [], 0
        self.spoils, self.dice = lambda method, path: False, random.Random(1)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def choose(self, method, path):
        if self.spoils(method, path):
            return "503"
        if self.dice.random() >= self.share:
            return None
        self.faults.append(self.dice.choice(["drop", "cut", "503"]))
        return self.faults[-1]

    def handle_error(self, *_):
        pass  # A client that is killed resets its connections.

    def environment(self):
        """Points every store at this server, with dummy keys and no instance credentials."""
        endpoint = f"http://{HOST}:{self.server_port}"
        kept = {
            k: v
            for k, v in os.environ.items()
            if not k.upper().startswith(("AWS_", "GS_", "AZURE_"))
        }
        return {k: v for k, v in kept.items() if not k.upper().endswith("_PROXY")} | {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_S3_ENDPOINT": endpoint,
            "AWS_VIRTUAL_HOSTING": "FALSE",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CPL_AWS_AUTODETECT_EC2": "YES",
            "CPL_AWS_EC2_API_ROOT_URL": endpoint,
            "GS_ACCESS_KEY_ID": KEY,
            "GS_SECRET_ACCESS_KEY": SECRET,
            "CPL_GS_ENDPOINT": f"{endpoint}/",
            "CPL_MACHINE_IS_GCE": "NO",
            "CPL_GCE_SKIP": "YES",
            "AZURE_STORAGE_CONNECTION_STRING": "DefaultEndpointsProtocol=http;AccountName=dummy;"
            f"AccountKey=ZHVtbXk=;BlobEndpoint={endpoint}",
            "CPL_AZURE_VM_API_ROOT_URL": "disabled",
            "GDAL_HTTP_RETRY_DELAY": "0.002",
        }


class Objects(Faults):
    """The least of S3, Google's and Azure's protocols that GDAL needs for small objects."""

    def answer(self):
        mock, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        key, query = unquote(url.path).removeprefix("/data").lstrip("/"), parse_qs(url.query)
        action = self.command if key else "LIST"
        mock.requests.append((action, key))
        status, headers, reply = mock.fault(action, key) or self.serve(action, key, query, body)
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(reply)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if action == "HEAD" else reply)

    def serve(self, action, key, query, body):
        objects = self.server.objects
        if action == "LIST":
            return 200, {}, self.listing(query.get("prefix", [""])[0], "comp" in query).encode()
        if action == "PUT":
            objects[key] = body
            return (201 if "x-ms-date" in self.headers else 200), {"ETag": '"1"'}, b""
        if key not in objects:
            return 404, {}, b""
        if action == "DELETE":
            del objects[key]
            return (202 if "x-ms-date" in self.headers else 204), {}, b""
        whole = objects[key]
        if "Range" not in self.headers:
            return 200, {}, whole
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        last = min(last, len(whole) - 1)
        return 206, {"Content-Range": f"bytes {first}-{last}/{len(whole)}"}, whole[first : last + 1]

    def listing(self, prefix, azure):
        page = "<ListBucketResult><Prefix>{}</Prefix>{}</ListBucketResult>"
        entry = "<Contents><Key>{}</Key><Size>{}</Size></Contents>"
        if azure:
            page = "<EnumerationResults><Prefix>{}</Prefix><Blobs>{}</Blobs></EnumerationResults>"
            entry = "<Blob><Name>{}</Name><Properties><Content-Length>{}</Content-Length>"
            entry += "</Properties></Blob>"
        objects = sorted(self.server.objects.items())
        entries = [entry.format(key, len(data)) for key, data in objects if key.startswith(prefix)]
        return page.format(prefix, "".join(entries))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


class Mock(Proxy):
    """Holds the bucket `data` in memory. `fault` may return a status, headers and a body."""

    def __init__(self):
        self.objects, self.requests, self.fault = {}, [], lambda action, key: None
        super().__init__(None, Objects)

    def url(self, scheme):
        return f"http://{HOST}:{self.server_port}/data" if scheme == "http" else f"{scheme}://data"

    def fail(self, actions, status, times, body=""):
        """Answers the next `times` requests of these actions with `status`."""
        replies = [(status, {}, body.encode())] * times
        self.fault = lambda action, key: replies.pop() if replies and action in actions else None
