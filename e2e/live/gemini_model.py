"""Enough of the Gemini API, on loopback, to have Gemini CLI run a list of commands."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        parts = [part for content in body["contents"] for part in content["parts"]]
        results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        self.server.results[:] = results
        part = {"text": "Done."}
        if waiting := self.server.commands[len(results) :]:
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": waiting[0]}}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'candidates': [candidate]})}\n\n".encode())


@contextmanager
def gemini_model(commands):
    """Gives its URL, and a list that fills with the tool results that it is sent."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.commands, server.results = commands, []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", server.results
        finally:
            server.shutdown()
