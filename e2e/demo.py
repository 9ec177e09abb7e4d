"""Pipes scripts/demo.ndjson through the real server, with eco off and then on, and shows both."""

import json
import tempfile
from pathlib import Path

from e2e.harness import SCRIPTS, Sandbox, of_type, responses
from e2e.projects import add_orders, shop


def main():
    with tempfile.TemporaryDirectory() as scratch:
        box = Sandbox(Path(scratch))
        shop(box)
        add_orders(box)
        plain, compressed = box.pipe("demo", "--eco", "off"), box.pipe("demo")
    script = map(json.loads, (SCRIPTS / "demo.ndjson").read_bytes().splitlines())
    for line in of_type(script, "control_request"):
        print(f"\n$ {line['request']['input']['command']}")
        show("before", responses(plain)[line["request_id"]]["response"]["content"], 3)
        show("after", responses(compressed)[line["request_id"]]["response"]["content"], 8)
    print(f"\n> /eco status\n{of_type(compressed, 'result')[0]['result']}")


def show(title, text, end_lines):
    lines = text.split("\n")
    print(f"  {title}: {len(lines):,} lines, {len(text):,} characters")
    if len(lines) > 2 * end_lines + 1:
        lines[end_lines:-end_lines] = [f"({len(lines) - 2 * end_lines:,} more, not printed here)"]
    for line in lines:
        print(f"    | {line}")


if __name__ == "__main__":
    main()
