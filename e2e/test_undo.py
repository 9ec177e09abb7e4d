"""/undo, through the real process."""

from e2e.harness import BYPASS
from e2e.scripted_model import call


def test_undo_covers_subagents_outlasts_the_process_and_tells_the_model(box, scripted):
    def run(prompt, *steps):
        model = scripted(list(steps))
        resume = ["-c"] if box.sessions.exists() else []
        return box.run("-p", prompt, *BYPASS, *resume, env=model.env()).stdout, model

    path = box.project / "a"
    run("First.", call("Write", file_path="a", content="one"), "Done.")
    edit = call("Edit", file_path="a", old_string="one", new_string="two")
    run("Second.", call("Task", prompt="Edit."), call("Bash", command="cat a"), edit, "Edited.", "Done.")
    assert path.read_text() == "two"
    assert run("/undo")[0] == "Restored: a.\nOnly Write and Edit are undone; what commands did stays.\n"
    assert path.read_text() == "one"
    assert "Restored: a." in repr(run("And now?", "Nothing.")[1].requests[0].body)
    assert run("/undo")[0].startswith("Removed: a.")
    assert not path.exists()
