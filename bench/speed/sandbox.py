"""What the sandbox adds to a call: plain, with `network`, and beside many secret files."""

import time

from bench.speed.measure import process, row, side_by_side

SANDBOX = ("--permission-mode", "sandbox")
BUBBLEWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"]
SETTLED_SECONDS = 2.5  # The sandbox lists a folder anew each time until it has been unchanged for a while.


def _added(box, call, pause=0.4):
    """The time that the sandbox adds to a call, and that of a bare bubblewrap start.

    The pause stands for the model's reply, during which the next shell gets ready.
    """
    plain, confined = box.serve(), box.serve(*SANDBOX)
    outside, inside, bare, wrapped = side_by_side(
        11,
        lambda: plain.bash("true"),
        lambda: call(confined),
        process(box, "true"),
        process(box, *BUBBLEWRAP),
        between=lambda: time.sleep(pause),
    )
    plain.close()
    confined.close()
    return inside - outside, "a bare bubblewrap start", wrapped - bare


def _plain_call(server):
    assert not server.bash("true")["is_error"]


def _two_calls_of_different_kinds(server):
    """Neither can use the shell that the other left ready."""
    assert not server.bash("true", network=True)["is_error"]
    _plain_call(server)


def sandbox(box):
    box.write("main.py", "")
    process(box, "git", "init", "-q")()
    time.sleep(SETTLED_SECONDS)
    yield row("Added by the sandbox to a call", *_added(box, _plain_call, pause=0.2))
    yield row(
        "The same with `network`", *_added(box, lambda server: server.bash("true", network=True), pause=0.2)
    )
    both, *against = _added(box, _two_calls_of_different_kinds, pause=0.2)
    yield row("The same when `network` alternates", both / 2, *against)

    for count in (100, 1000):
        for number in range(count):
            box.write(f"services/{number}/.env", "KEY=value\n")
        time.sleep(SETTLED_SECONDS)
        yield row(f"The same beside {count:,} secret files, each in a folder", *_added(box, _plain_call))
