"""What the semantic extra's libraries do besides encoding. Each runs in a new process with an empty home."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

pytestmark = pytest.mark.sqlite

LOAD = """
import logging, time
from kb.engine.loading import loader_of
logging.basicConfig(format="log: %(name)s")
time.sleep = lambda seconds: None  # between the hub's retries
loader_of("some/model").encoder(wait=100)
"""


class FailingHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_error(503)

    def log_message(self, *_):
        pass


def test_a_download_that_fails_logs_one_line_and_nothing_reports_to_its_maker(tmp_path):
    pytest.importorskip("onnxruntime")
    with HTTPServer(("127.0.0.1", 0), FailingHub) as hub:
        hub.asked = []
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        env = {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        root = Path(__file__).parents[3]
        done = subprocess.run([sys.executable, "-c", LOAD], env=env, cwd=root, capture_output=True, text=True)
        hub.shutdown()

    assert done.stderr == "log: kb.engine.loading\n"
    assert {path.partition("/tree/")[0] for path in hub.asked} == {"/api/models/some/model"}
    assert list(tmp_path.rglob("*")) == []  # ONNX Runtime would keep a device id and its events here
