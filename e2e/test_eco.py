"""eco through the real process and the real Bash tool."""

import stat

import pytest

from bench.cases import tokens
from e2e import demo
from e2e.harness import of_type, responses
from e2e.projects import add_orders, shop


def test_the_switch_takes_effect_in_the_order_sent(box):
    frames = box.pipe("eco_switch")
    replies = {name: reply["response"] for name, reply in responses(frames).items()}
    assert frames[0]["subtype"] == "init"
    assert "eco" in frames[0]["slash_commands"]
    for name, compressed in {
        "at-start": True,
        "while-off": False,
        "toggled-on": True,
        "after-prompt": False,
    }.items():
        assert ("ecoContent" in replies[name]["output"]) is compressed
    assert replies["while-off"]["content"] == "\n".join(map(str, range(2, 1002)))

    stats = replies["status"]["stats"]
    assert (replies["status"]["enabled"], replies["status"]["level"], stats["commands"]) == (True, "Lite", 1)
    assert stats["baseline_tokens"] - stats["eco_tokens"] == replies["at-start"]["output"]["ecoSavedTokens"]
    assert list(stats["by_filter"]) == ["head-cap"]
    assert (replies["bad"]["ok"], replies["bad"]["enabled"]) == (False, False)
    assert "Usage" in replies["bad"]["error"]

    off, on, bad, toggled, status = (result["result"] for result in of_type(frames, "result"))
    assert (off, on, toggled) == ("eco is off.", "eco is on.", "eco is off.")
    assert "Usage" in bad
    assert "head-cap: 2 results" in status


def test_savings_on_real_commands_with_hints_counted(box):
    shop(box)
    add_orders(box)
    plain, compressed = responses(box.pipe("demo", "--eco", "off")), responses(box.pipe("demo"))
    floors = {"green": 0.96, "one-failure": 0.74, "git-status": 0.25, "find": 0.90, "seq": 0.96, "log": 0.98}
    shown = {name: reply["response"]["content"] for name, reply in compressed.items()}
    savings = {name: 1 - tokens(shown[name]) / tokens(plain[name]["response"]["content"]) for name in floors}
    assert {name: saving for name, saving in savings.items() if saving < floors[name]} == {}
    assert shown["small"] == "Small output stays as it is."
    assert "100 passed" in shown["green"]
    assert "assert 1000 == 1900" in shown["one-failure"]
    assert "payment gateway refused the connection" in shown["log"]


def test_the_demo_shows_before_and_after(capsys):
    demo.main()
    printed = capsys.readouterr().out
    assert "before: 2,000 lines" in printed
    assert "Saved an estimated" in printed


@pytest.mark.parametrize("state", ["state", "a state folder*"])
def test_the_hint_runs_and_gives_the_rest_uncompressed(box, state):
    server = box.serve(env={"XDG_STATE_HOME": str(box.home / state)})
    hint = server.bash("echo; echo; seq 3 1000")["content"].split("\n")[-1]
    rest = server.bash(hint.removeprefix("[see remaining: ").removesuffix("]"))
    assert rest["content"] == "\n".join(map(str, range(61, 1001)))
    stats = server.control("eco", arg="status")["stats"]
    assert stats["by_filter"]["head-cap"]["read_backs"] == 1
    assert (
        stats["saved_tokens"]
        == stats["baseline_tokens"] - stats["eco_tokens"] - stats["recovered_tokens"]
        < 0
    )


def test_saved_output_is_private_whole_and_only_kept_if_cited(box):
    server = box.serve()
    server.bash("echo small")
    server.bash("seq 1 1000; printf '\\377\\0' >&2")
    (saved,) = box.saved_outputs()
    assert saved.read_bytes() == "".join(f"{n}\n" for n in range(1, 1001)).encode() + b"\xff\0"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (saved, *saved.parents[:4])] == [
        0o600,
        *[0o700] * 4,
    ]


def test_output_over_10_mib_gets_both_ends_and_the_saved_file(box):
    content = box.serve().bash("seq 1 2000000")["content"]
    assert content.startswith("1\n2\n")
    assert content.endswith("\n2000000\n[full output: $ECO/1]")
    assert len(content) < 7000
    assert box.saved_outputs()[0].stat().st_size == 14_888_896


def test_without_a_usable_state_folder_nothing_is_left_out(box):
    server = box.serve(env={"XDG_STATE_HOME": str(box.write("a-file", ""))})
    assert server.bash("seq 1 1000")["content"] == "\n".join(map(str, range(1, 1001)))
    assert server.bash("seq 1 100000")["content"].endswith("100000\n[the full output could not be saved]")


def test_eco_compress_runs_nothing_and_gives_the_baseline(box):
    text = "".join(f"{n}\n" for n in range(1000))
    reply = box.serve().compress("touch ran", text)
    assert (reply["filter"], reply["baseline"]) == ("head-cap", text.strip())
    assert not (box.project / "ran").exists()


def test_on_passthrough_the_content_is_the_baseline(box):
    reply = box.serve().compress("false", "no\n", exit_code=3)
    assert reply == {"content": "no\nExit code 3", "baseline": "no\nExit code 3", "filter": None}


def test_never_compress_and_a_users_rule(box):
    box.configure("""
        [eco]
        never_compress = ["seq 1"]
        [[eco.rules]]
        name = "deploy"
        commands = ["deploy"]
        drop = ['uploading ']
    """)
    server = box.serve()
    assert "ecoContent" not in server.bash("cd . && timeout 9 seq 1 1000")["output"]
    reply = server.compress("./deploy", "".join(f"uploading asset {n}.png\n" for n in range(30)) + "live\n")
    assert reply["filter"] == "deploy"
    assert "uploading" not in reply["content"]
