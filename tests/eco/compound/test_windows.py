import pytest

from bench.cases import show


def log(count):
    return "".join(
        f"2026-09-02 14:{n // 60:02}:{n % 60:02} INFO committed a batch to the warehouse rows={n * 7}\n"
        for n in range(count)
    )


WINDOWS = [
    "sed -n '231,290p' app.log",
    "sed -n '231,+59p' logs/web",
    "sed -n -e 10,39p -e 80,109p app.log",
    "sed -n '10,39p; 80,109p' app.log",
    "sed -n '231,290{p}' app.log",
    "sed '1,230d;290q' app.log",
    "sed '231,290!d' app.log",
    "sed -n '/14:13:50/,/14:14:50/p' app.log",
    r"sed -n '/02\/Sep/,$p' app.log",
    "awk 'NR>230 && NR<=290' app.log",
    "awk '/14:13/,/14:15/' app.log",
    "bat -p -r 231:290 app.log",
    "head -n 290 app.log | tail -n 60",
    "tail -n +231 app.log | head -60",
    "zcat app.log.gz | sed -n 231,290p",
    "docker logs web 2>&1 | sed -n '231,290p'",
    "journalctl -u web --since 14:13 --until 14:14",
]


@pytest.mark.parametrize("command", WINDOWS)
def test_a_short_window_of_a_log_is_exact_and_a_long_one_is_compressed(command):
    assert show(command, log(60)).content == log(60).rstrip()
    assert show(command, log(900)).saving > 0.8


@pytest.mark.parametrize(
    "command",
    ["tail -60 app.log", "head -60 app.log", "sed 's/1,2p/x/' app.log", "cat app.log | sed -n 1,60p"],
)
def test_a_log_that_is_only_kept_short_is_compressed(command):
    assert show(command, log(60)).saving > 0.5


def test_a_long_range_of_a_source_file_is_exact():
    assert show("sed -n '100,499p' times.py", log(400)).content == log(400).rstrip()
