"""The selector shows whole blocks, with what they need above them, and stops when the reason is shown."""

import re

from bench.cases import show, tokens

NOISE = [f"checked item {n}" for n in range(400)]


def name(number):
    return "".join("ghijklmnop"[int(digit)] for digit in f"{number:03}")


def shown(lines, exit_code=1):
    return show("./check", "\n".join([*lines, ""]), exit_code=exit_code).content


def test_a_record_that_differs_keeps_its_name():
    def record(n):
        state = "degraded" if n in (40, 95) else "healthy"
        return [f"Volume: {name(n)}", f"Size: {n * 7} GB", f"State: {state}", "Type: mirror", "Copies: 2"]

    content = shown([line for n in range(130) for line in record(n)], exit_code=0)
    before_each = content.split("State: degraded")[:-1]
    assert [re.findall(r"Volume: (\w+)", text)[-1] for text in before_each] == [name(40), name(95)]


def test_a_trace_keeps_its_callers_behind_a_tag():
    trace = ["[error] Crash: no such row", *(f"[error]   at {name(n)} ({name(n)}.x:{n})" for n in range(30))]
    assert "\n".join(trace) in shown([*NOISE, *trace, *NOISE])


def test_a_list_that_closes_a_failure_keeps_its_start():
    findings = [f"docs/{name(n)}.md:{n}: prefer {name(n * 3)} to {name(n * 7)}" for n in range(40)]
    assert "\n".join(["checking style", *findings]) in shown([*NOISE, *NOISE, "checking style", *findings])


def test_a_wrapped_sentence_keeps_its_second_half():
    sentence = [
        "warning: the index was made by an older version and will be built again the next",
        "time it opens.",
    ]
    assert "\n".join(sentence) in shown([*NOISE, *sentence, *NOISE], exit_code=0)


def test_a_hunk_is_shown_under_its_own_file():
    def diff(n):
        changes = [f"{sign}{name(n)} = {name(k)}({sign}{k})" for k in range(15) for sign in "-+"]
        return [f"--- a/{name(n)}.py", f"+++ b/{name(n)}.py", "@@ -1,15 +1,15 @@", *changes]

    content = shown([line for n in range(30) for line in diff(n)])
    assert len(re.findall(r"(?m)^--- a/", content)) == 30
    for file, text in re.findall(r"(?s)--- a/(\w+)\.py(.*?)(?=--- a/|\Z)", content):
        assert set(re.findall(r"(?m)^[-+](\w+) = ", text)) <= {file}


def test_one_failed_check_among_many_that_passed_stays_and_they_do_not():
    checks = [f"no {name(n)} error in {name(n * 7)}".ljust(60, ".") + "Passed" for n in range(600)]
    checks[200] = f"tidy {name(200)}".ljust(60, ".") + "Failed"
    content = shown(checks)
    assert checks[200] in content
    assert "with errors" not in content
    assert tokens(content) < 200


def test_no_gap_is_smaller_than_its_mark():
    content = shown([*NOISE, "error: no disk", "ok", "ok", "error: no network", *NOISE])
    assert "error: no disk\nok\nok\nerror: no network" in content


def test_an_odd_setting_keeps_the_title_of_its_paragraph():
    def section(n):
        return [
            f"[{name(n)}]",
            "enabled = true",
            f"mode = {'debug' if n == 66 else 'strict'}",
            *["tag = x"] * (n % 3),
            "",
        ]

    content = shown([line for n in range(120) for line in section(n)], exit_code=0)
    assert re.findall(r"\[([a-z]+)\]", content.partition("mode = debug")[0])[-1] == name(66)
    assert "mode = debug" in content


def test_findings_with_no_error_word_stay_in_the_middle_of_a_failure():
    findings = [f"shop/{name(n)}.py:{n}:1: F401 {name(n * 7)} imported but unused" for n in range(25)]
    assert "\n".join(findings) in shown([*NOISE, *findings, *NOISE])


def test_a_message_on_a_frames_line_is_still_an_error():
    error = "conf.rb:8:in `boot': bad config (ArgumentError)"
    assert error in shown([*NOISE, error, *NOISE])
