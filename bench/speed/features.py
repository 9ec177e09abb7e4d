"""The remaining features, through the interfaces that offer them."""

import time

from bench.speed import inputs
from bench.speed.measure import milliseconds, process, row, side_by_side
from e2e.harness import PROGRAM, Process, wait_for
from e2e.scripted_model import ScriptedModel, sse


def features(box):
    yield from _file_tools(box)
    yield from _streaming(box)
    yield from _interrupt(box)
    yield row("`stats` after all of that, whole process", *side_by_side(3, process(box, PROGRAM, "stats")))


def _file_tools(box):
    server = box.serve()
    for name, size in (("4 kB", 4_000), ("10 MB", inputs.SIZE)):
        box.write("a.py", inputs.sized(inputs.code_line, size) + "LAST = 0\n")
        read, edit, grep = side_by_side(
            7,
            lambda: server.tool("Read", file_path="a.py"),
            lambda: server.tool("Edit", file_path="a.py", old_string="LAST = ", new_string="LAST = 1"),
            lambda: server.tool("Grep", pattern="limit=7", path="a.py"),
        )
        yield from (
            row(f"{tool}, {name}", time) for tool, time in (("Read", read), ("Edit", edit), ("Grep", grep))
        )


def _streaming(box):
    words = ({"choices": [{"index": 0, "delta": {"content": "word "}}]} for _ in range(10_000))
    stream = sse(*words, {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}, "[DONE]")
    with ScriptedModel(lambda request: stream) as model:
        native = box.serve(env=model.env("openai"))
        editor = box.spawn("acp", env=model.env("openai"), kind=_Editor)
        editor.ask("initialize", protocolVersion=1)
        session = editor.ask("session/new", cwd=str(box.project), mcpServers=[])["sessionId"]
        times = side_by_side(
            3,
            lambda: native.prompt("Go."),
            lambda: editor.ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}]),
        )
    yield from (
        row(f"Streaming 10,000 deltas, {name}", time)
        for name, time in zip(("native", "ACP"), times, strict=True)
    )


def _interrupt(box):
    box.write("big.log", inputs.sized(inputs.service_line))
    server, waits = box.serve(), []
    for _ in range(5):
        call_id = server.start_request("call_tool", name="Bash", input={"command": "cat big.log; touch done"})
        wait_for((box.project / "done").exists)
        time.sleep(0.02)
        interrupt_id = server.start_request("interrupt")
        waits.append(milliseconds(lambda interrupt_id=interrupt_id: server.response(interrupt_id)))
        if not any(frame.get("response", {}).get("request_id") == call_id for frame in server.frames):
            server.response(call_id)
        (box.project / "done").unlink()
    yield row("Slowest reply to an interrupt while a 10 MB log is compressed", max(waits))


class _Editor(Process):
    def ask(self, method, **params):
        self.send({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return self.until(lambda frame: "method" not in frame)["result"]
