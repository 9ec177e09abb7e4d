"""The HTTP side of the scripted model."""

import json
import socket
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from e2e.scripted_model.events import error_event, events_for
from e2e.scripted_model.requests import Request
from e2e.scripted_model.rules import objections
from e2e.scripted_model.steps import Raw, encode_event, http_error, say

API_KEY = "sk-scripted-0123456789"
PROVIDERS = {
    "/v1/messages": "anthropic",
    "/v1/chat/completions": "openai",
    "/v1/responses": "openai-responses",
}


class ScriptedModel(ThreadingHTTPServer):
    """`script` is a list of steps, or a function from a Request to a step. A plain string is said.

    A list may hold such functions too. They run on the request's own thread, so they may block.
    """

    request_queue_size = 256

    def __init__(self, script=()):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.script = script if callable(script) else list(script)
        self.requests = []
        self.refusals = []
        """Why requests got a 400 that the script did not ask for."""
        self.stalled = threading.Event()
        self.hung_up = threading.Event()
        """Set when the client closes a stalled stream."""
        self.connections = []
        self._errors = []
        self._has_paused = False
        self._lock = threading.Lock()

    def __enter__(self):
        # HTTPServer's own bind looks the host name up, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_activate()
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors[0]

    def env(self, provider="anthropic"):
        path = {"anthropic": "", "openai": "/v1", "openai-responses": "/v1/responses"}[provider]
        vendor, url = provider.removesuffix("-responses").upper(), self.url + path
        return {f"{vendor}_API_KEY": API_KEY, f"{vendor}_BASE_URL": url}

    def handle_error(self, request, client_address):
        if not isinstance(error := sys.exception(), ConnectionError):
            self._errors.append(error)

    def step_for(self, request):
        with self._lock:
            self.requests.append(request)
            objection = next(
                objections(request, self._has_paused), None if self.script else "the script has run out"
            )
            if objection:
                self.refusals.append(objection)
                return http_error(400, objection, type="invalid_request_error")
            step = self.script if callable(self.script) else self.script.pop(0)
        step = step(request) if callable(step) else step
        self._has_paused |= getattr(step, "stop_reason", None) == "pause_turn"
        return say(step) if isinstance(step, str) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def log_message(self, *_):
        pass

    def do_POST(self):
        size = int(self.headers["content-length"])
        raw = self.rfile.read(size)
        if len(raw) < size:
            raise ConnectionAbortedError
        if self.path not in PROVIDERS:
            return self._send(http_error(404, "Not Found", type="not_found_error"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(PROVIDERS[self.path], headers, raw, json.loads(raw))
        step = self.server.step_for(request)
        return self._send(step) if isinstance(step, Raw) else self._stream(step, request)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, step):
        self._start(step.status, step.headers | {"content-length": len(step.body)})
        self.wfile.write(step.body)

    def _stream(self, answer, request):
        events, ending = events_for(answer, request)
        if answer.error:
            ending = [error_event(answer.error, request)]
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self.wfile.write(_chunks(events))
        if answer.breaks == "stall":
            self.server.stalled.set()
            with suppress(ConnectionError):
                self.connection.recv(1)
            self.server.hung_up.set()
        if answer.breaks in ("cut", "stall"):
            self.close_connection = True
        else:
            self.wfile.write(_chunks(ending) + b"0\r\n\r\n")


def _chunks(events):
    return b"".join(b"%x\r\n%s\r\n" % (len(data), data) for data in map(encode_event, events))
