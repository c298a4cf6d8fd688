"""What the gate's tests share."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import dqgate
from support import csv, rule, suite, write

DAY = "2026-02-12"
SUITE = suite(rule("close_positive"), rule("coverage_drop", column="symbol"), calendar="weekdays")


def batch(close=1, symbols=3, name="in/prices.csv"):
    """A file whose first close is given. Below 0, it fails."""
    rows = [f"S{index},{1 if index else close}" for index in range(symbols)]
    return csv(" / ".join(["symbol,close", *rows]), name)


def run(gate, close=1, as_of=DAY, symbols=3, checks=SUITE, **keywords):
    return gate.run(batch(close, symbols), checks, **{"dataset": "eod", "as_of": as_of, **keywords})


def project(**settings):
    write("dqgate.yaml", json.dumps(settings))
    write("dq/suites/own.yaml", json.dumps(SUITE))
    return dqgate.Gate()


def path_of(uri):
    return Path(url2pathname(urlsplit(uri).path))


def current(gate, as_of=DAY, **keywords):
    try:
        return gate.verify(dataset="eod", as_of=as_of, **keywords).gate_id
    except dqgate.Blocked:
        return None


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Receiver(ThreadingHTTPServer):
    """Keeps each request, and answers with `status` after `delay` seconds."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.status, self.delay = [], 200, 0
        self.pause, self.busy_until = 0, 0  # after a success, it answers 429 for so many seconds
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A sender that was killed, or gave up, has closed its end."""

    @property
    def notices(self):
        return [json.loads(body) for _, _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) == length:
            self.server.requests.append((self.path, self.headers, body))
        time.sleep(self.server.delay)
        if time.monotonic() < self.server.busy_until:
            self.send_response(429)
            self.send_header("Retry-After", str(self.server.pause))
        else:
            self.server.busy_until = time.monotonic() + self.server.pause
            self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
