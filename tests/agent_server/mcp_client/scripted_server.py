"""A server whose tool `run` evaluates its argument `code`. Its own argument is code to run at the start."""

import json
import os
import sys
import time
from pathlib import Path

revision = "2025-06-18"
pages = [[{"name": "run"}]]


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def ask(method):
    send(id=0, method=method)
    return input()


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.01)


def initialize(params):
    return {"protocolVersion": revision, "capabilities": {"tools": {}}}


def list_tools(params):
    page = int(params.get("cursor", 0))
    return {"tools": pages[page]} | ({"nextCursor": str(page + 1)} if page + 1 < len(pages) else {})


def call(params):
    value = eval(params["arguments"]["code"])
    return value if isinstance(value, dict) else {"content": [{"type": "text", "text": str(value)}]}


handlers = {"initialize": initialize, "tools/list": list_tools, "tools/call": call}
Path("pid").write_text(str(os.getpid()))
exec(sys.argv[1])
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] in handlers:
        send(id=request["id"], result=handlers[request["method"]](request["params"]))
    else:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
Path("left").touch()
