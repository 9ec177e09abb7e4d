"""The test sections of Maven (Surefire, Failsafe) and Gradle."""

from eco.filters.testing.layout import Kind, Layout, until

_LOGGED = r"\[(?:INFO|WARNING|ERROR)\]"
_LEVEL = rf"(?:{_LOGGED} )?"
_COUNTS = r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+"

MAVEN = Layout(
    (
        Kind.PASSED,
        rf"{_LEVEL}(?:Running [\w$]++\.[\w.$]++\n{_LEVEL})?{_COUNTS}, (?:Flakes: \d+, )?Time elapsed.*",
    ),
    (Kind.PASSED, r"\[INFO\] Running [\w$]++\.[\w.$]++"),
    (
        Kind.FAILURE,
        rf"{_LEVEL}(?=(?:[\w$]++\.)*+(?P<alias>[\w$]++))(?P<head>(?P<name>\S.*?))(?: --| ) Time elapsed: "
        r"[^<\n]++(?P<head><<< (?:FAILURE|ERROR)!)"
        + until(rf"{_LOGGED}|.*Time elapsed: |Running \w+\.|Results ?:|(?<=\n\t.*\n\n)"),
    ),
    (
        Kind.MENTION,
        r"\[ERROR\]   (?:[\w$]++(?::\d+)?(?:\.|->|>))++(?<=\.)(?P<name>[\w$]++)[:( ].*"
        rf"(?:{until(_LOGGED)}(?=\n++{_LOGGED}))?",
    ),
    (Kind.SUMMARY, rf"{_LEVEL}(?P<keep>{_COUNTS}(?:, Flakes: \d+)?)"),
    (
        Kind.CEREMONY,
        rf"{_LEVEL}-{{55}}\n{_LEVEL} T E S T S\n{_LEVEL}-{{55}}"
        rf"|{_LEVEL}Results ?:|\[ERROR\] (?:Failures|Errors): ?",
    ),
    cues=("Tests run: ",),
    signature=_LEVEL + _COUNTS,
    failed=r"(?:Failures|Errors): [1-9]",
)

_GRADLE_TEST = r"(?P<name>[^\s>].*? > .+)"

GRADLE = Layout(
    (Kind.PASSED, rf"{_GRADLE_TEST} PASSED"),
    (Kind.SKIPPED, rf"{_GRADLE_TEST} SKIPPED"),
    (Kind.FAILURE, rf"(?P<head>{_GRADLE_TEST} FAILED)" + until(r"\S")),
    (Kind.NOTE, rf"(?P<keep>{_GRADLE_TEST} STANDARD_(?:OUT|ERROR)(?:\n    .*+)*+)"),
    (Kind.SUMMARY, r"(?P<keep>\d+ tests? completed, .*)"),
    cues=("> Task :", " completed, "),
    signature=r"[^\s>](?=.*+(?<= PASSED| FAILED)).*? > ",
    failed="failed",
)
