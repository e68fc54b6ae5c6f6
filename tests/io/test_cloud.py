"""s3:// and gs:// paths, against a server on loopback that speaks just enough of each."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gpukselect import select_k

from ..cli.conftest import run  # noqa: F401
from ..examples import TRI

FRAME = pd.DataFrame(TRI, columns=["x", "y"])
OBJECTS = {
    "all.csv": FRAME.to_csv(index=False).encode(),
    "parts/0.parquet": FRAME[:100].to_parquet(),
    "parts/1.parquet": FRAME[100:].to_parquet(),
}
WHEN = "2024-01-01T00:00:00.000Z"


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        google, key = re.fullmatch(
            r"(.*/storage/v1/b|/storage/v1/b)?/bucket(?:/o)?/?(.*)", url.path
        ).groups()
        key, listed = (
            unquote(key),
            [name for name in OBJECTS if name.startswith(query.get("prefix", ""))],
        )
        if not key and google:
            self.reply(200, json.dumps({"items": list(map(about, listed))}).encode())
        elif not key:
            entry = "<Contents><Key>{name}</Key><Size>{size}</Size><LastModified>{updated}</LastModified></Contents>"
            entries = "".join(entry.format(**about(name)) for name in listed)
            text = (
                f"<ListBucketResult><KeyCount>{len(listed)}</KeyCount>{entries}</ListBucketResult>"
            )
            self.reply(200, text.encode())
        elif key not in OBJECTS:
            self.reply(404, b"")
        elif google and query.get("alt") != "media":
            self.reply(200, json.dumps(about(key)).encode())
        else:
            data = OBJECTS[key]
            first, last = re.search(r"(\d+)-(\d*)", self.headers["Range"] or "0-").groups()
            part = data[int(first) : int(last or len(data)) + 1]
            span = f"bytes {first}-{int(first) + len(part) - 1}/{len(data)}"
            self.reply(206 if self.headers["Range"] else 200, part, span)

    do_HEAD = do_GET

    def reply(self, status, body, span=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        if status == 206:
            self.send_header("Content-Range", span)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


def about(name):
    return {"name": name, "bucket": "bucket", "size": str(len(OBJECTS[name])), "updated": WHEN}


@pytest.fixture(params=["s3", "gs"])
def url(request, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Bucket)
    server.block_on_close = False
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"127.0.0.1:{server.server_port}"
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield {
        "s3": "s3://user:secret@bucket/{}?region=us-east-1",
        "gs": f"gs://anonymous@bucket/{{}}?endpoint_override={address}&scheme=http&retry_limit_seconds=3",
    }[request.param].format
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["all.csv", "parts"])
def test_a_file_or_a_folder(url, run, name):  # noqa: F811
    expected = select_k(FRAME, 3).labels
    assert_array_equal(select_k(url(name), 3).labels, expected)
    assert run(f"select {url(name)} --k 3 --labels out.csv").status == 0
    assert_array_equal(pd.read_csv("out.csv").cluster, expected)


def test_an_error_shows_no_secret(url):
    with pytest.raises(FileNotFoundError, match=r"^(s3|gs)://bucket/other.csv does not exist"):
        select_k(url("other.csv"))
