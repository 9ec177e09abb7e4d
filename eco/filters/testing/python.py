"""unittest and Django, SymPy's own runner, and the lines that tox puts around them."""

from eco.filters.testing.layout import Kind, Layout, until

_TEST = r" *+(?P<name>\w++ \([\w.]++\)(?: [(\[].*?[)\]])?)"
_DOCSTRING = r"(?:\n(?!\w+ \([\w.]+\))[^\n]*?)?"

UNITTEST = Layout(
    (
        Kind.FAILURE,
        r"(?:={70}\n)?(?P<head>(?:FAIL|ERROR): (?P<name>.++))(?:\n(?!-{70})(?P<head>.++))?\n-{70}"
        + until(r"={70}$|-{70}\nRan \d"),
    ),
    (Kind.SUMMARY, r"(?:-{70}\n)?(?P<keep>Ran \d+ tests? in [\d.]+s)\n\n(?P<keep>(?:OK|FAILED|NO TESTS).*)"),
    (Kind.PASSED, rf"{_TEST}{_DOCSTRING} \.\.\. (?:ok|expected failure)|{_TEST} \.\.\. (?=\n  \w)"),
    (Kind.SKIPPED, rf"{_TEST}{_DOCSTRING} \.\.\. skipped .*"),
    (Kind.MENTION, rf"{_TEST}{_DOCSTRING} \.\.\. (?:FAIL|ERROR)"),
    (
        Kind.CEREMONY,
        r"[.sxuEF]++(?=\n(?:={70}|-{70}))|Found \d+ test\(s\)\.|System check identified no issues \(.*"
        r"|(?:Creating|Cloning|Destroying|Using existing|Preserving) test database for alias .*\.\.\."
        r"|Testing against Django installed in (?!.*-packages).*|Importing application \w+"
        r"|Skipping setup of unused database.*|Operations to perform:|Synchronizing apps without migrations:"
        r"|  (?:Synchronize unmigrated apps|Apply all migrations): .*|  Creating tables\.\.\."
        r"|Running migrations:|    Creating table \w+| +Running deferred SQL\.\.\."
        r"|  Applying \S+\.\.\. OK|  No migrations to apply\.",
    ),
    cues=("\nRan ", " ... ok", "\nFAIL: ", "\nERROR: test"),
    signature=r"Ran \d+ tests? in |={70}\n(?:FAIL|ERROR): |\w+ \([\w.]+\) \.\.\. ok$",
    failed="FAILED|NO TESTS",
    noise=r"\A\nTraceback \(most recent call last\):",
)

SYMPY = Layout(
    (
        Kind.FAILURE,
        r"(?:_{70,}\n)?_*+ (?P<head>(?P<name>\S+\.py:\w+)) _*+"
        + until(r"_{70,}$|_* \S+\.py:\w+ _*$|=* tests fin"),
    ),
    (
        Kind.SUMMARY,
        r"=*+ (?P<keep>tests finished: [^=\n]*?),? *+(?:\n(?P<keep>.*? seconds) *+)?=*+(?<=seconds *=*)",
    ),
    (Kind.PASSED, r"\S+\.py\[\d+\] [.fsXwTK\n]*+ *+\[OK\]|test_\w+ (?:ok|f) *+(?:\[OK\])?"),
    (Kind.SHORTEN, r"(?P<keep>\S+\.py)\[\d+\] [.fsXwTKEF\n]*+ *+(?P<keep>\[FAIL\])"),
    (Kind.SHORTEN, r"_++ (?P<keep>xpassed tests) _++"),
    (
        Kind.CEREMONY,
        r"=+ test process starts =+(?:\n(?:executable|architecture|cache|ground types|numpy|random seed"
        r"|hash randomization): .*)*+|DO \*NOT\* COMMIT!",
    ),
    cues=("test process starts", " tests finished: "),
    signature=r"=+ test process starts|=* tests finished: \d",
    failed=r"\d (?:failed|exceptions)",
    noise=r"\A\nTraceback \(most recent call last\):",
)

TOX = Layout(
    (Kind.SUMMARY, r"  (?P<keep>[\w.-]+: (?:OK|FAIL code -?\d+)) \([\d.]+(?:=\S+)? seconds\)"),
    (
        Kind.CEREMONY,
        r"[\w.-]+: (?:install_\w+|_optional_hooks|get_requires_for_\w+|build_\w+|prepare_metadata\w+|_exit)"
        r"> .*(?=\n[\w.-]+: \w+(?:\[\d+\])?> |\n  [\w.-]+: OK)"
        r"|[\w.-]+: (?:OK ✔|FAIL ✖) in [\d.]+ seconds?|  (?:congratulations :\)|evaluation failed :\() \(.*",
    ),
    (Kind.SHORTEN, r"(?P<keep>[\w.-]+: exit -?\d+) \([\d.]+ seconds\) \S+> (?!.*pip install).* pid=\d+"),
    cues=(": commands[", "congratulations :)", "evaluation failed :("),
    signature=r"[\w.-]+: commands\[\d+\]> |  (?:congratulations|evaluation failed) :",
    failed="FAIL",
)
