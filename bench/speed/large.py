"""10 MB outputs, beside `rtk log`."""

from collections import defaultdict

from bench import failures
from bench.speed import inputs
from bench.speed.measure import process, row, side_by_side
from e2e.harness import PROGRAM

REAL_OUTPUTS = 8


def generated(box):
    server = box.serve()
    for name, line_for in inputs.LOGS.items():
        data = box.write("big.log", inputs.sized(line_for)).read_bytes()
        served, whole, rtk = side_by_side(
            5,
            lambda: server.bash("cat big.log"),
            process(box, PROGRAM, "compress", "--command", "cat big.log", input=data),
            process(box, "rtk", "log", "big.log"),
            between=lambda: server.prompt("/clear"),
        )
        yield row(f"10 MB, {name}, over the wire", served, "`rtk log`", rtk)
        yield row("The same by `compress`, whole process", whole, "`rtk log`", rtk)
    box.write("export", "#!/bin/sh\ncat big.log").chmod(0o755)
    for name, line_for in inputs.TABLES.items():
        box.write("big.log", inputs.sized(line_for))
        yield _beside_rtk(box, server, "./export", f"10 MB, {name}, over the wire")


def real(box, logchunks):
    """The failed CI commands that printed the most, each with its runs joined and repeated up to 10 MB."""
    outputs = defaultdict(str)
    for case in failures.load(logchunks):
        outputs[" ".join(case.command.split())[:24]] += case.output
    box.write("build", "#!/bin/sh\ncat big.log; exit 1").chmod(0o755)
    server = box.serve()
    for command, text in sorted(outputs.items(), key=lambda item: -len(item[1]))[:REAL_OUTPUTS]:
        data = text.encode(errors="replace")
        data = (data * (inputs.SIZE // len(data) + 1))[: inputs.SIZE]
        (box.project / "big.log").write_bytes(data[: data.rfind(b"\n") + 1])
        yield _beside_rtk(box, server, "./build", f"10 MB of `{command}`, over the wire")


def _beside_rtk(box, server, command, title):
    """The command prints big.log."""
    served, rtk = side_by_side(
        5,
        lambda: server.bash(command),
        process(box, "rtk", "log", "big.log"),
        between=lambda: server.prompt("/clear"),
    )
    return row(title, served, "`rtk log`", rtk)
