"""Running `carview` as a user does, in its own process."""

import os
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

# Ends the process before it can look up or reach anything but loopback, so that no library can swallow the refusal.
GUARDED_CARVIEW = """
import os, sys
def guard(event, arguments):
    address = {"socket.connect": arguments[-1:], "socket.getaddrinfo": [arguments]}.get(event, [None])[0]
    if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost"):
        print("called out to", address, file=sys.stderr, flush=True)
        os._exit(99)
sys.addaudithook(guard)
from pipelines.cli import main
main()
"""


def carview(home, *arguments, prelude="", **variables):
    command = [sys.executable, "-c", prelude + GUARDED_CARVIEW, *map(str, arguments)]
    environment = os.environ | {"CARVIEW_HOME": str(home)} | {name: str(value) for name, value in variables.items()}
    # Some libraries keep quiet by themselves when they see that they are under test.
    for name in ("CI", "PYTEST_CURRENT_TEST", "PYTEST_VERSION"):
        environment.pop(name, None)
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@contextmanager
def refusing_hub():
    class Refuse(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refuse) as hub:
        Thread(target=hub.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{hub.server_port}"
        finally:
            hub.shutdown()
