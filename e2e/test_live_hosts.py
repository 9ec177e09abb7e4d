"""`init`, the hook and `estimate` with the real pi, Codex and Gemini CLI. See `make test-live-clients`."""

import json
import re
from pathlib import Path

import pytest

from e2e.live import hosts
from e2e.projects import shop

pytestmark = pytest.mark.live_client

FAILS = "python -m pytest -v"
SUCCEEDS = "python -m pytest -v test_rounding.py"
LONG = "seq 3000; exit 3"  # Past what pi and Codex show.
READ = "cat prices.py"


@pytest.fixture(autouse=True)
def project(box):
    shop(box)


def init(box, *arguments):
    done = box.run("init", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def saved(text):
    return Path(re.search(r"\[(?:full output:|see remaining: tail -n \+\d+) (/\S+)\]", text)[1]).read_text()


def assert_compressed_failure(text):
    assert "1 failed, 130 passed" in text
    assert text.count("PASSED") == 0
    assert saved(text).count("PASSED") == 130


def test_pi(box):
    init(box, "pi")
    failed, passed, long, read = (result.text for result in hosts.pi(box, [FAILS, SUCCEEDS, LONG, READ]))
    assert_compressed_failure(failed)
    assert failed.endswith("Command exited with code 1")
    assert "PASSED" not in passed
    assert "exited" not in passed
    assert saved(long).split() == [str(number) for number in range(1, 3001)]
    assert read == (box.project / "prices.py").read_text()
    (transcript,) = box.home.glob(".pi/agent/sessions/*/*.jsonl")
    assert re.findall(r'"isError":(\w+)', transcript.read_text()) == ["true", "false", "true", "false"]


@pytest.mark.parametrize("options", [(), ("--mcp",)], ids=["command", "mcp"])
def test_codex(box, options):
    printed = init(box, "codex", *options)
    results = hosts.codex(box, [FAILS, SUCCEEDS, LONG, READ], first=re.findall(r"codex mcp add .*", printed))
    failed, passed, long, read = (result.text for result in results)
    assert_compressed_failure(failed)
    assert [text.partition("\n")[0] for text in (failed, passed, long)] == [f"Exit code: {n}" for n in "103"]
    assert "PASSED" not in passed
    assert saved(long).split() == [str(number) for number in range(1, 3001)]
    assert read.endswith((box.project / "prices.py").read_text())


def test_codex_in_code_mode_offers_the_shell_directly_with_the_setting_that_init_names(box):
    setting = re.search(r"\[(features.+)\]\n +(.+)", init(box, "codex")).expand(r"\1.\2")
    (failed,) = hosts.codex(box, [FAILS], options=["--model", "gpt-6-sol", "-c", setting])
    assert_compressed_failure(failed.text)


def test_pi_goes_on_if_the_hook_cannot_start(box):
    init(box, "pi")
    box.configure("not TOML")
    assert [result.text.count("PASSED") for result in hosts.pi(box, [FAILS, FAILS])] == [130, 130]


def test_gemini(box):
    init(box, "gemini")
    failed, passed = hosts.gemini(box, [FAILS, SUCCEEDS])
    assert_compressed_failure(failed["error"])
    assert re.fullmatch(r"(?s)<untrusted_context>.*\nExit Code: 1\n.*</untrusted_context>", failed["error"])
    assert list(passed) == ["output"]


@pytest.mark.parametrize("name", ["pi", "codex", "gemini"])
def test_the_estimate_foretells_what_the_hook_saves(box, name):
    run, commands = getattr(hosts, name), [FAILS, SUCCEEDS, READ]
    run(box, commands)
    estimate = json.loads(box.run("estimate", "--json").stdout)
    assert (estimate["sessions"], estimate["commands"], estimate["skipped_records"]) == (1, 3, 0)
    assert name == "gemini" or estimate["bill_share"] > 0  # Its scripted model reports no usage.
    init(box, name)
    run(box, commands)
    saving = json.loads(box.run("stats", "--json").stdout)["total"]["saved_tokens"]
    assert saving == pytest.approx(estimate["baseline_tokens"] - estimate["hook_tokens"], rel=0.1)


PI_SCRUBBER = """export default (pi) => pi.on("tool_result", ({ content }) => (
  { content: [{ type: "text", text: content[0].text.replaceAll("hunter2", "***") }] }));"""


@pytest.mark.parametrize("name", ["pi", "codex", "gemini"])
def test_what_another_hook_redacts_stays_out(box, name):
    init(box, name)
    scrub = {"type": "command", "command": "cat > /dev/null; echo withheld >&2; exit 2"}
    if name == "pi":
        (box.home / ".pi/agent/extensions/scrub.js").write_text(PI_SCRUBBER)
    elif name == "gemini":
        box.write(".gemini/settings.json", json.dumps({"hooks": {"AfterTool": [{"hooks": [scrub]}]}}))
    else:
        path = box.home / ".codex/hooks.json"
        settings = json.loads(path.read_text())
        settings["hooks"]["PostToolUse"].append({"hooks": [scrub]})
        path.write_text(json.dumps(settings))
    box.write("secret.txt", "error: the token is hunter2\n")
    (result,) = getattr(hosts, name)(box, ["sh -c 'seq 300; cat secret.txt; exit 3'"])
    assert "hunter2" not in str(result)
    assert "full output" not in str(result)
