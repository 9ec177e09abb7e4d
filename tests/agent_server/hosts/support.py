"""Writes the same made-up session in each host's format."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from agent_server.hosts.estimate.replay import Replay
from agent_server.settings import Settings

NUMBERS = "\n".join(map(str, range(2000)))


class Turn(NamedTuple):
    """One request, and the call in its reply. `tool` is "shell", "read", or any other tool's name."""

    id: str
    cached: int = 0
    fresh: int = 0
    tool: str = "shell"
    argument: str = "true"
    output: str = ""
    seconds: int = 0

    @property
    def stamp(self):
        return {"timestamp": datetime.fromtimestamp(1_800_000_000 + self.seconds, UTC).isoformat()}


def claude_records(turn):
    name = {"shell": "Bash", "read": "Read"}.get(turn.tool, turn.tool)
    usage = {"input_tokens": turn.fresh, "cache_read_input_tokens": turn.cached}
    use = {"type": "tool_use", "id": f"call_{turn.id}", "name": name, "input": {"command": turn.argument}}
    for block in ({"type": "text", "text": "Next."}, use):
        yield {
            "type": "assistant",
            **turn.stamp,
            "message": {"id": turn.id, "content": [block], "usage": usage},
        }
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": turn.output}
    yield {"type": "user", "message": {"content": [result]}}


def codex_records(turn):
    name = {"shell": "exec_command", "read": "read_file"}.get(turn.tool, turn.tool)
    call = {"name": name, "call_id": turn.id, "arguments": json.dumps({"cmd": turn.argument})}
    usage = {"input_tokens": turn.cached + turn.fresh, "cached_input_tokens": turn.cached}
    count = {"type": "token_count", "info": {"last_token_usage": usage}}
    answer = {"type": "function_call_output", "call_id": turn.id, "output": turn.output}
    yield {"type": "response_item", **turn.stamp, "payload": {"type": "function_call", **call}}
    yield {"type": "event_msg", "payload": count}
    yield {"type": "response_item", "payload": answer}
    yield {"type": "event_msg", "payload": count}


def gemini_records(turn):
    name = {"shell": "run_shell_command", "read": "read_file"}.get(turn.tool, turn.tool)
    tokens = {"input": turn.cached + turn.fresh, "cached": turn.cached}
    message = {"id": turn.id, "type": "gemini", **turn.stamp, "content": "", "tokens": tokens}
    call = {"name": name, "args": {"command": turn.argument}}
    response = {"output": f"Output: {turn.output}\nExit Code: 1"}
    yield message | {"toolCalls": [call]}
    yield message | {"toolCalls": [call | {"result": [{"functionResponse": {"response": response}}]}]}


def pi_records(turn):
    name = {"shell": "bash"}.get(turn.tool, turn.tool)
    call = {"type": "toolCall", "id": turn.id, "name": name, "arguments": {"command": turn.argument}}
    reply = {"role": "assistant", "content": [call], "usage": {"input": turn.fresh, "cacheRead": turn.cached}}
    yield {"type": "message", "id": turn.id, **turn.stamp, "message": reply}
    yield {
        "type": "message",
        "message": {"role": "toolResult", "toolCallId": turn.id, "content": turn.output},
    }


WRITERS = {"claude": claude_records, "codex": codex_records, "gemini": gemini_records, "pi": pi_records}


def written(path, *records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def session_file(path, host, turns):
    return written(path, *(record for turn in turns for record in WRITERS[host](turn)))


def replayed(*paths):
    replay = Replay(Settings(), with_commands=False)
    for path in paths:
        replay.add_transcript(path, lambda size: None)
    return replay.estimate()
