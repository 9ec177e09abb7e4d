"""Seeded inputs."""

import json
import random
import string
import uuid
from datetime import datetime, timedelta

SIZE = 10_000_000


def sized(line_for, size=SIZE):
    generator, lines, total = random.Random(1), [], 0
    while total < size:
        lines.append(line_for(len(lines), generator))
        total += len(lines[-1]) + 1
    return "\n".join(lines) + "\n"


def _time(number):
    return (datetime(2026, 3, 1) + timedelta(milliseconds=number * 97)).isoformat(timespec="milliseconds")


def _word(generator, length=8):
    return "".join(generator.choices(string.ascii_letters, k=length))


def _event(generator):
    return generator.choices(
        [
            ("INFO", f"GET /api/orders/{generator.randrange(10**5)} 200 in {generator.randrange(900)} ms"),
            ("DEBUG", f"cache hit for user {generator.randrange(10**4)}"),
            ("WARN", f"slow query took {generator.randrange(1000, 9000)} ms"),
            ("ERROR", f"connection to 10.0.0.{generator.randrange(9)} refused"),
        ],
        [70, 27, 2, 1],
    )[0]


def service_line(number, generator):
    level, message = _event(generator)
    request = uuid.UUID(int=generator.getrandbits(128))
    return f"{_time(number)} {level} [worker-{number % 8}] {message} request={request}"


def json_line(number, generator):
    level, message = _event(generator)
    return json.dumps({"time": _time(number), "level": level.lower(), "msg": message})


def code_line(number, generator):
    return f"    {_word(generator).lower()} = lookup({_word(generator, 6).lower()}, limit={number})"


def access_line(number, generator):
    address = ".".join(str(generator.randrange(256)) for _ in range(4))
    page = generator.choice(["/", "/cart", f"/item/{generator.randrange(10**5)}", f"/s?q={_word(generator)}"])
    status = generator.choices([200, 304, 404, 500], [90, 7, 2.9, 0.1])[0]
    when = datetime.fromisoformat(_time(number)).strftime("%d/%b/%Y:%H:%M:%S +0000")
    size = generator.randrange(10**5)
    return f'{number} {address} - - [{when}] "GET {page} HTTP/1.1" {status} {size} "-" "Mozilla/5.0 (X11)"'


def traceback_lines(number, generator):
    frames = "".join(
        f'  File "/srv/app/{name}.py", line {generator.randrange(400)}, in {name}\n    step(request)\n'
        for name in generator.sample(["views", "orders", "stock", "billing", "cache", "db"], 3)
    )
    return (
        f"{_time(number)} ERROR request {number} failed\nTraceback (most recent call last):\n"
        f"{frames}KeyError: {generator.randrange(10**4)}"
    )


def words_line(number, generator):
    return f"{_time(number)} INFO {' '.join(_word(generator, 6).lower() for _ in range(8))}"


LOGS = {
    "a service's log": service_line,
    "a JSON log": json_line,
    "an access log with a counter": access_line,
    "a log of tracebacks": traceback_lines,
    "a log of random words": words_line,
}
TABLES = {
    "CSV rows": lambda n, g: f"{n},{g.randrange(1000)},ok,{g.random():.3f},north",
    "a script's progress": lambda n, g: f"processed item {n} of 400000 in {g.randrange(90)} ms",
}
HOSTILE = {
    "one 10 MB line": lambda: sized(lambda n, g: _word(g, 7)).replace("\n", " "),
    "one 10 MB word": lambda: "a" * SIZE,
    "blank lines": lambda: "start" + "\n" * SIZE + "end",
    "nested brackets": lambda: "[" * (SIZE // 2) + "]" * (SIZE // 2),
    "colour and carriage returns": lambda: "\x1b[3\r\x1b[1m5%\r" * (SIZE // 11),
    "near-miss diagnostics": lambda: sized(lambda n, g: f"a.c:{n}:{'1:' * 9} erro"),
    "distinct errors": lambda: sized(lambda n, g: f"error: {_word(g)} is not {_word(g)}"),
    "a log with a random word a line": lambda: sized(lambda n, g: f"{_time(n)} INFO saw {_word(g)}"),
    "unended tracebacks": lambda: sized(
        lambda n, g: f'Traceback (most recent call last):\n  File "{n}.py", line {n}'
    ),
    "long near-miss lines": lambda: sized(lambda n, g: f"FAILED {'a.py:1: at (x ' * 20}{n}"),
}
