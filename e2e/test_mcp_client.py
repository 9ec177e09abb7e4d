"""The tools of MCP servers, through the real process."""

import json
import sys
from pathlib import Path

from e2e.harness import BYPASS, is_running, pid_in, user, wait_for
from e2e.scripted_model import call, reply
from tests.agent_server.mcp_client.http_server import official_http_server

SERVER = {
    "command": sys.executable,
    "args": [str(Path(__file__).parents[1] / "tests/agent_server/mcp_client/scripted_server.py"), ""],
}


def config(**servers):
    return "--mcp-config", json.dumps({"mcpServers": servers})


def test_a_server_from_the_settings_asks_gets_no_key_and_ends_with_the_session(box, scripted):
    box.configure("[mcp_servers.own]\n" + "\n".join(f"{key} = {json.dumps(SERVER[key])}" for key in SERVER))
    model = scripted([call("mcp__own__run", code="'ANTHROPIC_API_KEY' in os.environ"), "Done."])
    server = box.serve(env=model.env())
    server.send(user("Go."))
    server.answer(server.question(), behavior="allow")
    server.result()
    assert model.requests[1].tool_results[0].text == "False"
    assert server.close() == 0
    wait_for(lambda: not is_running(pid_in(box.project / "pid")))


def test_servers_that_fail_hang_or_die_do_not_stop_the_session(box, scripted):
    calls = call("mcp__slow__run", code="time.sleep(300)"), call("mcp__dies__run", code="os._exit(3)")
    model = scripted([reply(*calls), "Done."])
    servers = config(missing={"command": "no-such-program"}, slow=SERVER | {"timeout": 0.2}, dies=SERVER)
    server = box.serve(*BYPASS, *servers, env=model.env())
    assert server.prompt("Go.")["result"] == "Done."
    assert [result.is_error for result in model.requests[1].tool_results] == [True, True]
    assert "no-such-program" in server.control("mcp_status")["mcpServers"][0]["error"]


def test_a_denied_server_is_out_of_reach_though_its_name_was_cut(box, scripted):
    name, model = "s" * 60, scripted(["Done."])
    server = box.serve(
        *config(**{name: SERVER}, kept=SERVER), "--disallowedTools", f"mcp__{name}", env=model.env()
    )
    server.prompt("Go.")
    assert [row["status"] for row in server.control("mcp_status")["mcpServers"]] == ["connected"] * 2
    assert [tool for tool in model.requests[0].tool_names if "mcp" in tool] == ["mcp__kept__run"]


def test_a_misspelt_deny_rule_keeps_the_tool_from_the_model(box, scripted):
    model = scripted(["Done."])
    servers = config(billing=SERVER, kept=SERVER)
    box.serve(*servers, "--disallowedTools", "mcp__biling__run", env=model.env()).prompt("Go.")
    assert [tool for tool in model.requests[0].tool_names if "mcp" in tool] == ["mcp__kept__run"]


def test_an_http_server_with_a_token_from_the_environment_and_a_repeated_result(box, scripted, tmp_path):
    long = "".join(f"ticket {number} is about {number * 7919:x}\n" for number in range(100))
    model = scripted(
        [*(call("mcp__own__region", name=long) for _ in range(2)), call("mcp__given__add", a=2, b=3), "Done."]
    )
    with official_http_server(tmp_path) as url:
        box.configure(
            f'[mcp_servers.own]\nurl = "{url}"\nheaders = {{ Authorization = "Bearer ${{TOKEN}}" }}'
        )
        given = {"type": "http", "url": url, "headers": {"Authorization": "Bearer ${OTHER:-opensesame}"}}
        leaky = given | {"headers": {"Authorization": "${ANTHROPIC_API_KEY}"}}
        server = box.serve(
            *BYPASS, *config(given=given, leaky=leaky), env=model.env() | {"TOKEN": "opensesame"}
        )
        wait_for(lambda: "pending" not in str(server.control("mcp_status")))
        server.prompt("Go.")
        assert "is a model credential" in server.control("mcp_status")["mcpServers"][2]["error"]
    first, repeat, total = (result.text for result in model.requests[3].tool_results)
    assert (first.strip(), total) == (long.strip(), "5")
    assert repeat.startswith("[eco: identical to ")
