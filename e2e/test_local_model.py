"""The real server against a real model. `make test-local-model` sets it up and runs this."""

import re
import subprocess

import pytest

from e2e.harness import of_type, wait_for
from e2e.local_model import LLAMA_SERVER, TEMPLATE, WEIGHTS

pytestmark = pytest.mark.local_model


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    assert WEIGHTS.exists(), "run `python -m e2e.local_model` first"
    home = tmp_path_factory.mktemp("llama")
    log = home / "log"
    model = ["-m", WEIGHTS, "--jinja", "--chat-template-file", TEMPLATE, "--temp", "0"]
    sizes = ["--ctx-size", "8192", "--parallel", "1", "--threads", "1"]
    address = ["--host", "127.0.0.1", "--port", "0", "--offline"]
    command = [LLAMA_SERVER, *model, *sizes, *address]

    def listening():
        assert process.poll() is None, log.read_text()
        return re.search(r"listening on (http://\S+)", log.read_text())

    with log.open("w") as errors, subprocess.Popen(command, stderr=errors, env={"HOME": home}) as process:
        try:
            yield wait_for(listening)[1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("provider", "path"), [("anthropic", ""), ("openai", "/v1"), ("openai-responses", "/v1")]
)
def test_the_model_calls_bash_and_repeats_its_output(box, llama_url, provider, path):
    box.write("walrus.txt", "")
    endpoint = "--provider", provider, "--base-url", llama_url + path, "--model", "smollm2"
    # The model's command really runs, so only the expected one is allowed.
    limits = "--tools=Bash", "--allowedTools=Bash(ls)", "--permission-mode=dontAsk", "--max-turns=3"
    server = box.serve(*endpoint, *limits, "--system-prompt=Be brief.")

    result = server.prompt("Use the Bash tool to run ls.")

    [call] = of_type(of_type(server.frames, "assistant")[0]["message"]["content"], "tool_use")
    [output] = of_type(server.frames, "user")[0]["message"]["content"]
    assert (call["name"], call["input"]) == ("Bash", {"command": "ls"})
    assert (output["tool_use_id"], output["content"]) == (call["id"], "walrus.txt")
    assert (result["is_error"], result["num_turns"]) == (False, 2)
    assert "walrus.txt" in result["result"]
    assert result["usage"]["output_tokens"] > 0
    assert result["usage"]["cache_read_input_tokens"] > 0
