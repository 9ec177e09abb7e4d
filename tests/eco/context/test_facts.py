"""The note that goes beside a compaction's summary."""

from bench.cases import CORPUS, load_cases
from eco.context.facts import Facts
from eco.context.receipt import Action, Receipt


def test_changed_files_are_marked_and_libraries_are_left_out():
    facts = Facts()
    facts.note(Receipt("Bash", "cat cart.py node_modules/left-pad/index.js", action=Action.RUN), "")
    for path in ("/shop/tax.py", "/shop/.venv/lib/python3.11/site-packages/httpx/_api.py"):
        facts.note(Receipt("Read", path, action=Action.READ), "")
    digest = facts.digest(["/shop/cart.py", "/shop/node_modules/new/index.js"])
    assert digest.endswith("Files:\n- /shop/tax.py\n- /shop/cart.py (changed)")


def test_a_file_that_was_edited_stays_among_thousands_that_a_command_changed():
    facts = Facts()
    facts.note(Receipt("Edit", "/shop/a.py", action=Action.WRITE), "")
    digest = facts.digest(["/shop/a.py", *(f"/shop/out/{number}.js" for number in range(5_000))])
    assert "- /shop/a.py (changed)\n- and 4,953 more changed" in digest


def test_the_errors_of_real_failures_hold_no_stock_lines():
    errors = []
    for case in load_cases(CORPUS):
        facts = Facts()
        receipt = Receipt("Bash", case.about["command"], case.about["exit_code"], action=Action.RUN)
        facts.note(receipt, f"{case.stdout}\n{case.stderr}")
        errors += facts.errors
    assert any("AssertionError" in line for line in errors)
    stock = ("Traceback (most", "== FAILURES ==", "make: ***", "could not compile", "A complete log")
    assert [line for line in errors if any(words in line for words in stock)] == []
