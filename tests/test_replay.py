import json

import anyio

from bench.replay import replay
from eco.settings import EcoSettings
from tests.eco.support import source


def test_a_replay_prices_each_request_and_runs_nothing(tmp_path):
    command = f"touch {tmp_path}/ran; cat a.py"
    calls = [
        {"command": f"{command} # {n}", "exit_code": 0, "output": source(1, 100), "said_tokens": 20}
        for n in range(3)
    ]
    (trace := tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, [{"task_tokens": 500}, *calls])))
    off, on = (anyio.run(replay, trace, EcoSettings(enabled=enabled)) for enabled in (False, True))
    assert off.bill == off.strict_bill > on.bill + 1000
    assert off.result_tokens > on.result_tokens + 500 > 500
    assert not (tmp_path / "ran").exists()
