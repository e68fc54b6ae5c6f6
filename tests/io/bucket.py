"""Serve the working folder on loopback, in just enough of S3's and Google's protocols."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

WHEN = "2024-01-01T00:00:00.000Z"


class Bucket(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        google, key = re.fullmatch(
            r"(.*/storage/v1/b|/storage/v1/b)?/bucket(?:/o)?/?(.*)", url.path
        ).groups()
        key, listed = (
            unquote(key),
            [name for name in objects() if name.startswith(query.get("prefix", ""))],
        )
        if not key and google:
            self.reply(200, json.dumps({"items": list(map(about, listed))}).encode())
        elif not key:
            entry = "<Contents><Key>{name}</Key><Size>{size}</Size>"
            entry += "<LastModified>{updated}</LastModified></Contents>"
            entries = "".join(entry.format(**about(name)) for name in listed)
            text = (
                f"<ListBucketResult><KeyCount>{len(listed)}</KeyCount>{entries}</ListBucketResult>"
            )
            self.reply(200, text.encode())
        elif key not in objects():
            self.reply(404, b"")
        elif google and query.get("alt") != "media":
            self.reply(200, json.dumps(about(key)).encode())
        else:
            data = Path(key).read_bytes()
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
    return {
        "name": name,
        "bucket": "bucket",
        "size": str(Path(name).stat().st_size),
        "updated": WHEN,
    }


def objects():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Bucket)
    print(server.server_port, flush=True)
    server.serve_forever()
