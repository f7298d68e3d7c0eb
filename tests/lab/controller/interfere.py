"""Runs the controller behind a proxy that spoils each of its writes to the lab's two API servers.

usage: interfere.py kill|conflict CA_FILE PORT... -- COMMAND...

It listens on 127.0.0.1, at each PORT plus 1000, and prints one line for each write that it has spoilt.
`kill` lets the write through, kills the controller before it has the answer, and starts another.
`conflict` gets in first, with the same create or with a patch to the same object.
"""

import contextlib
import http.client
import http.server
import io
import json
import signal
import ssl
import subprocess
import sys
import threading
import time
from typing import ClassVar, NamedTuple

MODE, CA_FILE, *PORTS = sys.argv[1 : sys.argv.index("--")]
COMMAND = sys.argv[sys.argv.index("--") + 1 :]
TLS = ssl.create_default_context(cafile=CA_FILE)


class Answer(NamedTuple):
    status: int
    content: io.BufferedIOBase


class Run:
    """The controller, the writes that have met a conflict, and connections to use again."""

    lock = threading.Lock()
    controller: subprocess.Popen[bytes]
    contested: ClassVar[set[tuple[str, bytes]]] = set()
    idle: ClassVar[dict[int, list[http.client.HTTPSConnection]]] = {}


class Proxy(http.server.BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with contextlib.suppress(OSError):
            if self.command == "GET":
                self.reply(self.send(self.command, self.path, body))
            elif MODE == "kill":
                self.kill_after(body)
            else:
                self.contest(body)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def kill_after(self, body: bytes) -> None:
        controller = Run.controller
        with Run.lock:
            if controller.poll() is None:
                status = self.send(self.command, self.path, body).status
                controller.kill()
                controller.wait()
                print(self.command, self.path, status, flush=True)

    def contest(self, body: bytes) -> None:
        write = (self.path, body if self.command == "POST" else b"")
        is_first = write not in Run.contested
        Run.contested.add(write)
        if is_first and self.command == "PATCH":
            touch = {"metadata": {"annotations": {"lab.test/touched": str(time.time())}}}
            self.send(
                "PATCH",
                self.path.split("?")[0].removesuffix("/status"),
                json.dumps(touch).encode(),
            )
        elif is_first and "/events" not in self.path:
            self.send(self.command, self.path, body)
        answer = self.send(self.command, self.path, body)
        print(self.command, self.path, answer.status, flush=True)
        self.reply(answer)

    def send(self, method: str, path: str, body: bytes) -> Answer:
        port = self.connection.getsockname()[1] - 1000
        idle = Run.idle.setdefault(port, [])
        try:
            server = idle.pop()
        except IndexError:
            server = http.client.HTTPSConnection("127.0.0.1", port, context=TLS)
        names = ("Accept", "Authorization", "Content-Type")
        server.request(
            method,
            path,
            body,
            {name: self.headers[name] for name in names if name in self.headers},
        )
        answer = server.getresponse()
        if "watch=true" in path:
            return Answer(answer.status, answer)
        content = io.BytesIO(answer.read())
        idle.append(server)
        return Answer(answer.status, content)

    def reply(self, answer: Answer) -> None:
        self.send_response_only(answer.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with contextlib.suppress(http.client.IncompleteRead):
            while chunk := answer.content.read1():
                self.wfile.write(chunk)


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    for port in PORTS:
        threading.Thread(
            target=Server(("127.0.0.1", int(port) + 1000), Proxy).serve_forever,
            daemon=True,
        ).start()
    try:
        while True:
            Run.controller = subprocess.Popen(COMMAND)
            if Run.controller.wait() != -signal.SIGKILL:
                sys.exit("the controller ended by itself")
    finally:
        Run.controller.kill()


main()
