"""Small real projects for commands to work on."""

import subprocess

PRICES = '''\
def total_cents(prices, discount_percent=0):
    """The sum of the prices, less the discount."""
    total = sum(prices)
    return total - total * discount_percent // 10
'''

TEST_PRICES = """\
import pytest

from prices import total_cents


@pytest.mark.parametrize("count", range(30))
def test_sums_prices(count):
    assert total_cents([250] * count) == 250 * count


def test_takes_off_a_discount():
    assert total_cents([1000, 1000], discount_percent=5) == 1900
"""

TEST_ROUNDING = """\
import pytest


@pytest.mark.parametrize("cents", range(100))
def test_survives_a_round_trip(cents):
    assert round(cents / 100 * 100) == cents
"""


def git(box, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(
        ["git", *identity, *arguments], cwd=box.project, env=box.env, check=True, capture_output=True
    )


def shop(box):
    """A repository with one failing test, uncommitted changes and a noisy log."""
    box.write("prices.py", PRICES)
    box.write("test_prices.py", TEST_PRICES)
    box.write("test_rounding.py", TEST_ROUNDING)
    # Or whichever plugins are installed would add their own lines and warnings.
    box.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    box.write("README.md", "A shop.\n")
    box.write(".gitignore", "__pycache__/\n.pytest_cache/\n*.log\norders/\n")
    git(box, "init", "-b", "main")
    git(box, "add", ".")
    git(box, "commit", "-m", "Add prices")
    box.write("README.md", "A small shop.\n")
    box.write("prices.py", f"{PRICES}\n\nCURRENCY = 'EUR'\n")
    box.write("notes.txt", "Check the discount.\n")
    box.write("service.log", "".join(map(_log_line, range(2000))))


def add_orders(box):
    for number in range(3000):
        box.write(f"orders/day-{number % 30:02}/order-{number:04}.json", "{}")


def _log_line(number):
    event = f"INFO GET /orders/{number * 7} 200 in {number % 90 + 3} ms"
    if number % 100 == 50:
        event = f"WARNING slow query on orders took {number + 900} ms"
    if number == 1234:
        event = "ERROR payment gateway refused the connection"
    return f"2026-03-01 09:{number // 60:02}:{number % 60:02} {event}\n"
