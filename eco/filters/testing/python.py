"""unittest and Django, SymPy's own runner, and the lines that tox puts around them."""

from eco.filters.testing.layout import Kind, RunnerLayout, until

_TRACEBACK_TITLE = r"\A\nTraceback \(most recent call last\):"
_CLASS = r"(?:\w++\.)*?(?P<suite>\w++)(?:\.(?P=function))?"  # Python 3.11 adds the function's name.
# test_adds (shop.tests.CartTest) [subtest], and perhaps its docstring on the next line
_TEST = rf" *+(?P<name>(?P<function>\w++) \({_CLASS}\)(?: [(\[].*?[)\]])?)"
_DOCSTRING = r"(?:\n(?!\w+ \([\w.]+\))[^\n]*?)?"
# `FAIL: test_adds (...)` and its docstring, between rulers
_FAILURE = r"(?:={70}\n)?(?P<head>(?:FAIL|ERROR): (?P<name>.++))(?:\n(?!-{70})(?P<head>.++))?\n-{70}"
_DJANGO_SETUP = (
    r"Found \d+ test\(s\)\.|System check identified no issues \(.*",
    r"(?:Creating|Cloning|Destroying|Using existing|Preserving) test database for alias .*\.\.\.",
    r"Testing against Django installed in (?!.*-packages).*|Importing application \w+",
    r"Skipping setup of unused database.*|Operations to perform:|Synchronizing apps without migrations:",
    r"  (?:Synchronize unmigrated apps|Apply all migrations): .*",
    r"  Creating tables\.\.\.|    Creating table \w+| +Running deferred SQL\.\.\.",
    r"Running migrations:|  Applying \S+\.\.\. OK|  No migrations to apply\.",
)

# test_adds (shop.CartTest.test_adds) ... ok
# ==========
# FAIL: test_rounds (shop.CartTest.test_rounds)
# ----------
# Traceback (most recent call last):
# ----------
# Ran 2 tests in 0.001s
#
# FAILED (failures=1)
UNITTEST = RunnerLayout(
    (Kind.FAILURE, _FAILURE + until(r"={70}$|-{70}\nRan \d")),
    (Kind.SUMMARY, r"(?:-{70}\n)?(?P<keep>Ran \d+ tests? in [\d.]+s)\n\n(?P<keep>(?:OK|FAILED|NO TESTS).*)"),
    (Kind.PASSED, rf"{_TEST}{_DOCSTRING} \.\.\. (?:ok|expected failure)", rf"{_TEST} \.\.\. (?=\n  \w)"),
    (Kind.SKIPPED, rf"{_TEST}{_DOCSTRING} \.\.\. skipped .*"),
    (Kind.MENTION, rf"{_TEST}{_DOCSTRING} \.\.\. (?:FAIL|ERROR)"),
    (Kind.CEREMONY, r"[.sxuEF]++(?=\n(?:={70}|-{70}))", *_DJANGO_SETUP),
    cues=("\nRan ", " ... ok", "\nFAIL: ", "\nERROR: test"),
    signature=r"Ran \d+ tests? in |={70}\n(?:FAIL|ERROR): |\w+ \([\w.]+\) \.\.\. ok$",
    failed="FAILED|NO TESTS",
    noise=(_TRACEBACK_TITLE,),
)

# ____ sympy/core/tests/test_add.py:test_zero ____
_SYMPY_FAILURE = r"(?:_{70,}\n)?_*+ (?P<head>(?P<name>\S+\.py:\w+)) _*+"
# === tests finished: 40 passed, 1 failed, in 0.52 seconds ===, perhaps wrapped
_SYMPY_SUMMARY = (
    r"=*+ (?P<keep>tests finished: [^=\n]*?),? *+(?:\n(?P<keep>.*? seconds) *+)?=*+(?<=seconds *=*)"
)
_SYMPY_SETTING = r"(?:executable|architecture|cache|ground types|numpy|random seed|hash randomization): .*"

SYMPY = RunnerLayout(
    (Kind.FAILURE, _SYMPY_FAILURE + until(r"_{70,}$|_* \S+\.py:\w+ _*$|=* tests fin")),
    (Kind.SUMMARY, _SYMPY_SUMMARY),
    (Kind.PASSED, r"\S+\.py\[\d+\] [.fsXwTK\n]*+ *+\[OK\]", r"test_\w+ (?:ok|f) *+(?:\[OK\])?"),
    (Kind.SHORTEN, r"(?P<keep>\S+\.py)\[\d+\] [.fsXwTKEF\n]*+ *+(?P<keep>\[FAIL\])"),
    (Kind.SHORTEN, r"_++ (?P<keep>xpassed tests) _++"),
    (Kind.CEREMONY, rf"=+ test process starts =+(?:\n{_SYMPY_SETTING})*+", r"DO \*NOT\* COMMIT!"),
    cues=("test process starts", " tests finished: "),
    signature=r"=+ test process starts|=* tests finished: \d",
    failed=r"\d (?:failed|exceptions)",
    noise=(_TRACEBACK_TITLE,),
)

_ENV = r"[\w.-]+: "
_TOX_SETUP = r"(?:install_\w+|_optional_hooks|get_requires_for_\w+|build_\w+|prepare_metadata\w+|_exit)> .*"
_TOX_GOES_ON = rf"(?=\n{_ENV}\w+(?:\[\d+\])?> |\n  {_ENV}OK)"

# py311: install_deps> python -m pip install pytest
# py311: commands[0]> pytest
# py311: exit 1 (0.52 seconds) /app> pytest pid=71
#   py311: FAIL code 1 (3.20 seconds)
#   evaluation failed :( (3.25 seconds)
TOX = RunnerLayout(
    (Kind.SUMMARY, rf"  (?P<keep>{_ENV}(?:OK|FAIL code -?\d+)) \([\d.]+(?:=\S+)? seconds\)"),
    (Kind.CEREMONY, _ENV + _TOX_SETUP + _TOX_GOES_ON, rf"{_ENV}(?:OK ✔|FAIL ✖) in [\d.]+ seconds?"),
    (Kind.CEREMONY, r"  congratulations :\) \(.*", r"  evaluation failed :\( \(.*"),
    # py311: exit 1 (0.52 seconds) /app> pytest pid=71
    (Kind.SHORTEN, rf"(?P<keep>{_ENV}exit -?\d+) \([\d.]+ seconds\) \S+> (?!.*pip install).* pid=\d+"),
    cues=(": commands[", "congratulations :)", "evaluation failed :("),
    signature=rf"{_ENV}commands\[\d+\]> |  (?:congratulations|evaluation failed) :",
    failed="FAIL",
)
