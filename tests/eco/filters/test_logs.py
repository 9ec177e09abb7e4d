"""The logs here are generated; real ones are among the fixtures."""

import random
import re
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import show
from eco.budget import Budget, Level
from eco.command.parse import parse_command
from eco.filters import logs
from eco.recogniser import Output
from tests.eco.support import condense


def stamped(messages):
    return [
        f"2026-03-01 10:{at // 60 % 60:02}:{at % 60:02},{at % 997:03} {m}" for at, m in enumerate(messages)
    ]


def among_routine(*messages, routine=200):
    filler = [f"INFO served page {n}" for n in range(routine // 2)]
    return stamped([*filler, *messages, *filler])


def shown(lines, command="docker logs api"):
    return show(command, "\n".join(lines) + "\n")


def condensed(lines, level=Level.LITE, recognisers=logs.RECOGNISERS):
    return condense(Output(lines, parse_command("./serve"), 0, budget=Budget(level)), recognisers)


def name(number):
    return "".join("ghijklmnop"[int(digit)] for digit in str(number))


def test_a_repetitive_log_saves_98_percent():
    ids = random.Random(0)
    messages = [
        f"ERROR request {uuid.UUID(int=ids.getrandbits(128))} failed: connection refused"
        if n % 50 == 7
        else f"WARN slow query took {1000 + n}ms"
        if n % 20 == 3
        else f"INFO GET /api/users/{n} 200 {n % 90}ms"
        for n in range(2000)
    ]
    result = shown(stamped(messages), "cat app.log")
    assert "failed: connection refused [first of 40 alike until 10:32:37" in result.content
    assert "WARN slow query took 1003ms [first of 100 alike" in result.content
    assert result.saving >= 0.98


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("ERROR child exited with code 1", "ERROR child exited with code 137"),
        ("ERROR upstream gave status 404", "ERROR upstream gave status 500"),
        ("ERROR gateway answered 502", "ERROR gateway answered 429"),
        ("ERROR query gave ORA-00942", "ERROR query gave ORA-01017"),
        ("ERROR raised Utf8Error", "ERROR raised Utf16Error"),
        ("ERROR failed with code 0x80070005", "ERROR failed with code 0x80070002"),
        ("ERROR GET /cart 500", "ERROR GET /login 500"),
        ("ERROR cannot mount sda", "ERROR cannot mount sdb"),
        ("ERROR KeyError: 'name'", "ERROR KeyError: 'price'"),
        ("INFO synced, failed=0", "INFO synced, failed=2"),
        ("INFO checked with 0 errors", "INFO checked with 3 errors"),
        ("INFO upload filed", "INFO upload failed"),
        ("INFO cache hit", "INFO cache dropped"),
        ("INFO GET /cart 200 fine", "INFO GET /cart 503 fine"),
    ],
)
def test_a_line_that_differs_in_more_than_time_or_id_stays_apart(usual, odd):
    content = shown(among_routine(*[usual] * 30, odd, *[usual] * 30)).content
    assert re.search(rf"{re.escape(usual)} \[(first|last) of 60 alike", content)
    assert f"{odd}\n" in content


@pytest.mark.parametrize("level", ["ERROR", "WARN"])
@pytest.mark.parametrize(
    "varying",
    [
        lambda n: f"10.0.0.{n % 3}:5432",
        lambda n: f"/srv/{name(n % 3)}/data",
        lambda n: f"/srv/{name(n)}/{n}.dat",
        lambda n: f"{name(n)}.csv",
        lambda n: f"shard {n % 4} after {n % 2 + 1} tries",
        lambda n: f"{name(n)}@example.com",
        lambda n: f"{name(n)}7{name(n * 7)}",
        lambda n: f"limit {n / 7:.2f}",
    ],
)
def test_an_error_in_which_only_values_change_is_one_line(level, varying):
    content = shown(among_routine(*(f"{level} cannot use {varying(n)}" for n in range(40)))).content
    [line] = [line for line in content.split("\n") if "cannot use" in line and "[highest" not in line]
    assert "[first of 40 alike" in line
    assert "others have" in line


@pytest.mark.parametrize(
    ("usual", "odd"), [("host=10.0.0.5:5432,", "host=10.0.0.5:6379,"), ("/spool/{}.dat", "/srv/keys/tls")]
)
def test_an_address_or_path_unlike_the_others_is_named(usual, odd):
    errors = [f"ERROR cannot reach {usual.format(n)}" for n in range(30)]
    assert (
        odd.removeprefix("host=").strip(",")
        in shown(among_routine(*errors, f"ERROR cannot reach {odd}")).content
    )


def test_many_exit_codes_stay_apart():
    content = shown(among_routine(*(f"ERROR exited with code {n + 1}" for n in range(20)))).content
    assert content.count("exited with code") == 20


def test_a_status_that_is_rare_in_a_very_long_log_stays_apart():
    messages = [f"INFO GET /item/{n} {503 if n == 9000 else 200} {n % 90 + 10}ms" for n in range(25_000)]
    content = shown(stamped(messages)).content
    assert "GET /item/24999 200 79ms [last of 24999 alike]" in content
    assert "GET /item/9000 503 10ms" in content


def test_a_duration_far_above_the_rest_keeps_its_record():
    messages = [f"INFO job {n} took {9000 if n == 77 else 10 + n % 50}ms" for n in range(200)]
    assert "INFO job 77 took 9000ms [highest 9000ms]\n" in shown(stamped(messages)).content


@pytest.mark.parametrize("form", ["request {} served", "served id={}", 'served {{"a":1,"id":"{}"}}'])
def test_random_ids_do_not_hide_a_rare_line_in_a_long_log(form):
    ids = random.Random(0)
    messages = ["INFO " + form.format("".join(ids.choices("ghijkLMNOP19", k=16))) for _ in range(20_000)]
    messages[9000] = "INFO switched to the replica"
    content = shown(stamped(messages)).content
    assert len(content) < 6000
    assert "switched to the replica" in content


def test_a_name_that_varies_makes_no_new_message():
    messages = [f"INFO upload done for user {name(n)} of {n}kB" for n in range(100, 400)]
    assert "for user jpp of 399kB [last of 300 alike]" in shown(stamped(messages)).content


def test_the_subjects_of_an_uncommon_outcome_are_listed():
    messages = [
        f"INFO sync account={7000 + n} result={'skipped' if n % 20 == 3 else 'done'}" for n in range(100)
    ]
    listed = "account=7083 result=skipped [last of 5 alike; others have 7003, 7023, 7043, 7063]"
    assert listed in shown(stamped(messages)).content


def test_the_last_state_is_shown_last():
    states = [f"INFO leader is now {('alpha', 'omega')[n % 2]}" for n in range(7)]
    content = shown(among_routine(*states)).content
    assert content.rindex("omega") < content.rindex("alpha")


def test_a_measurement_keeps_its_best_line():
    epochs = [f"epoch {n} loss {0.3 + abs(n - 170) / 1000:.4f}" for n in range(300)]
    assert "epoch 170 loss 0.3000 [lowest 0.3000]" in shown(epochs).content


def test_steps_out_of_their_usual_order_are_shown():
    steps = [f"DEBUG job {n} {step}" for n in range(60) for step in ("locked", "written", "unlocked")]
    steps[91], steps[92] = steps[92], steps[91]
    assert re.search(r"job 30 unlocked\n.* job 30 written", shown(stamped(steps)).content)


@pytest.mark.parametrize("heading", ["=== {}", "==> logs/{}.log <==", "{}:"])
def test_a_record_stays_under_its_own_heading(heading):
    lines = []
    for host in ("web1", "web2", "web3"):
        lines += [heading.format(host), *among_routine(*["ERROR no disk"] * (host != "web1"), routine=60)]
    sections = re.split(r"web\d", shown(lines).content)
    assert [section.count("no disk") for section in sections] == [0, 0, 1, 1]


def test_one_error_in_two_files_is_shown_for_each():
    hits = [
        f"{file}:{line}"
        for file in ("a/x1.log", "b/y2.log")
        for line in stamped(["ERROR no disk left"] * 150)
    ]
    assert shown(hits, "grep -r ERROR .").content.count("[first of 150 alike") == 2


def test_rows_that_a_query_asked_for_are_not_folded():
    rows = stamped(f"NOTICE order {n} is late by {n * 7 % 31} days" for n in range(300))
    assert shown(rows, "psql -Atc 'select * from late'").filter is None


@pytest.mark.parametrize("level", Level)
def test_distinct_errors_survive_at_every_level(level):
    errors = [f"ERROR no column {name(n)}" for n in range(45)]
    text = "\n".join(condensed(among_routine(*errors), level).lines)
    assert all(f"{error}\n" in text for error in errors)


def test_errors_past_the_cap_are_counted_and_hide_no_other_kind():
    errors = [f"ERROR {name(n)} {name(n + 1)} broke" for n in range(130)]
    content = shown(among_routine(*errors, "FATAL the disk is now read-only", routine=400)).content
    assert "FATAL the disk is now read-only" in content
    assert " more errors]" in content


def test_the_minimum_scales_with_the_level():
    lines = among_routine(routine=120)
    assert [bool(condensed(lines, level).steps) for level in Level] == [False, True, True]


def test_text_around_a_log_stays():
    lines = condensed(["Starting api", *among_routine(routine=400), "Segmentation fault"]).lines
    assert (lines[0], lines[-1]) == ("Starting api", "Segmentation fault")


@pytest.mark.parametrize(
    "row",
    [
        "{n}",
        "2026-03-01 10:00:{s},{n},sensor one,ok",
        "2026-03-01 10:00:{s}\t{n}\tsensor",
        "2026-03-01 10:00:{s} | {n} | sensor",
        "2026-03-01 10:00:{s}  {n}  sensor",
        "-rw-r--r-- 1 dev dev {n} 2026-03-01 10:00:{s} file{n}.txt",
        '{{"id": {n}, "time": "2026-03-01T10:00:{s}", "price": 3}}',
        '    log.info("step {n}")',
        "ERROR_{n} = {n}",
    ],
)
def test_data_source_and_listings_are_not_logs(row):
    assert not condensed([row.format(n=n, s=10 + n % 50) for n in range(300)]).steps


@pytest.mark.parametrize(
    "line",
    [
        "Mar  1 10:00:{s} web1 sshd[{n}]: session opened",
        "I0301 10:00:{s}.123456    {n} sync.go:41] pod synced",
        "[  {n}.123456] usb 1-1: device reset",
        "api-1  | 2026-03-01T10:00:{s}Z listening again",
        "{n}:M 01 Mar 2026 10:00:{s}.120 * Background saving started",
        "I, [2026-03-01T10:00:{s}.1 #{n}]  INFO -- : rendered",
        "DEBUG:urllib3:connection {n} reused",
    ],
)
def test_common_layouts_are_logs(line):
    assert len(condensed([line.format(n=100 + n, s=10 + n % 50) for n in range(300)]).lines) == 1


def test_a_file_in_a_log_folder_needs_timestamps():
    assert shown(among_routine(), "cat logs/today").filter == "log-dedup"
    assert shown([f"INFO served page {n}" for n in range(200)], "cat logs/today").filter is None


def test_a_file_named_as_a_log_needs_neither_times_nor_levels():
    lines = [f"processed request {n}" for n in range(200)]
    assert "processed request 199 [last of 200 alike]" in shown(lines, "cat app.log").content


def test_the_last_of_a_series_is_shown_before_the_closing_lines():
    epochs = [f"epoch {n} loss {1 / n:.4f}" for n in range(1, 201)]
    assert re.search(rf"{epochs[-1]} .*\nsaved model.pt", shown([*epochs, "saved model.pt"]).content)


def test_a_search_of_ordinary_size_keeps_every_hit():
    assert shown(among_routine(routine=150), "grep served app.log").filter != "log-dedup"
    assert shown(among_routine(routine=300), "grep served app.log").filter == "log-dedup"


def test_only_a_very_long_log_is_taken_early():
    assert not condensed(among_routine(), recognisers=logs.BULK).steps
    assert condensed(among_routine(routine=10_000), recognisers=logs.BULK).steps


WORDS = [
    "",
    "error",
    "warn",
    "ok",
    "a",
    "be",
    "7",
    "404",
    "1.5",
    "x=1",
    "x=2",
    "/p/3",
    '1,"k',
    ',"k',
    "é",
    "3ms",
]


@given(
    st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join), min_size=1, max_size=6)
)
def test_a_folded_log_shows_only_its_own_records_in_their_order(messages):
    lines = stamped(f"INFO {messages[n * n % len(messages)]}" for n in range(400))
    records = [re.sub(r" \[[^]]*\]$", "", line) for line in condensed(lines).lines]
    assert records == [line for line in lines if line in records]


def test_failing_routes_stay_apart_and_name_their_last_time():
    lines = [
        f'10.0.0.1 - - [0{1 + n // 500}/Mar/2026:10:00:{n % 60:02} +0000] "GET /{route}/{n} HTTP/1.1" 500 12'
        for n, route in enumerate(["cart", "login"] * 300)
    ]
    content = shown(lines).content
    assert re.search(
        r"/cart/0 .*first of 300 alike until 02/Mar/2026:10:00:58; others have /cart/2, /cart/4, …", content
    )
    assert re.search(r"/login/1 .*first of 300 alike", content)


def test_one_failure_is_found_among_requests_for_any_path():
    request = '10.0.0.1 - - [01/Mar/2026:10:00:00 +0000] "GET /s?q={} HTTP/1.1" {} 12'
    content = shown(request.format(name(n), 502 if n == 9000 else 200) for n in range(30_000)).content
    assert f"{request.format('pggg', 502)}\n" in content
    assert "[last of 29999 alike]" in content


@pytest.mark.parametrize("banner", ["checking pod {} in staging", "-----\nPod: {}\n-----", "\n[{}]\n"])
def test_an_error_stays_under_its_own_banner(banner):
    lines = []
    for pod in ("eu-1", "us-2", "ap-3", "sa-4"):
        lines += [banner.format(pod), *among_routine(*["ERROR certificate expired"] * (pod == "ap-3"))]
    result = shown(lines)
    assert result.filter == "log-dedup"
    assert re.findall(r"\b[a-z]{2}-\d", result.content.partition("expired")[0])[-1] == "ap-3"


def test_rare_records_keep_ids_that_are_hashes():
    ids = [f"{n * 2654435761 % 16**7:07x}f" for n in range(400)]
    results = ["skipped" if n in (50, 170, 290) else "stored" for n in range(400)]
    lines = stamped(f"INFO upload {ids[n]} ended result={results[n]} bytes={n * 37}" for n in range(400))
    assert all(ids[n] in shown(lines).content for n in (50, 170, 290))


@pytest.mark.parametrize("command", ["python report.py", "hg log --template '{date} {desc}'"])
def test_dated_rows_with_no_level_are_data(command):
    rows = stamped(f"user {name(n * 7919 % 9973)} upgraded plan for {n * 31 % 900}" for n in range(170))
    assert shown(rows, command).filter is None


def test_a_line_that_often_continues_a_record_is_no_banner():
    lines = stamped(
        f"INFO query done\nSELECT a FROM t WHERE id = {n}" if n % 3 == 0 else "INFO idle now"
        for n in range(270)
    )
    assert shown(lines).content.count("SELECT") <= 2


def test_brackets_in_a_subject_do_not_run_its_numbers_together():
    errors = [f"2026-03-01 10:00:0{n} ERROR cell [4][{n}7] is wrong" for n in range(5)]
    assert "others have 4 17, 4 27" in "\n".join(condensed(among_routine(*errors)).lines)
