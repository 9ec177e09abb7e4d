"""What a masking batch adds to a prompt, at a usual size and at ten times that."""

from statistics import median

from bench.speed import inputs
from bench.speed.measure import milliseconds, row
from e2e.harness import BYPASS
from e2e.scripted_model import ScriptedModel, call, reply

USUAL_RESULTS = 30
LINES = inputs.sized(inputs.code_line, 2_000_000).split("\n")


def masking(box):
    box.configure("[model]\ncontext_window = 100_000_000")
    for results in (USUAL_RESULTS, 10 * USUAL_RESULTS):
        masked = median(_prompt_after_a_switch_of_model(box, results, "on") for _ in range(3))
        kept = median(_prompt_after_a_switch_of_model(box, results, "off") for _ in range(3))
        yield row(f"A prompt that masks {results} results", masked, "with eco off", kept)


def _prompt_after_a_switch_of_model(box, results, eco):
    """The switch makes the cache cold, so that the batch falls on the prompt that is timed."""
    for number in range(results):
        box.write(f"{number}.py", "\n".join(LINES[number * 60 : number * 60 + 60]))
    reads = reply(*(call("Read", file_path=f"{number}.py") for number in range(results)))
    with ScriptedModel([reads, *[call("Bash", command="true")] * 10, "Done.", "Yes."]) as model:
        server = box.serve(*BYPASS, "--eco", "off", env=model.env())
        server.prompt("Read them.")
        server.control("eco", arg=eco)
        server.control("set_model", model="claude-opus-5-6")
        taken = milliseconds(lambda: server.prompt("Is that all?"))
        server.close()
    assert model.requests[-1].raw.count(b"old result masked;") == (results if eco == "on" else 0)
    return taken
