"""The samples here are written for the tests; captured output is under fixtures/builds."""

import pytest

from bench.cases import show
from eco.filters.builds import OMISSIONS
from eco.filters.rules.apply import built_in

COMPILES = "".join(f"gcc -O2 -Wall -Iinclude -c src/{name}.c -o {name}.o\n" for name in "abcdef")
BUILDKIT = """\
#0 building with "default" instance using docker driver

#1 [internal] load build definition from Dockerfile
#1 transferring dockerfile: 312B done
#1 DONE 0.0s

#2 [1/3] WORKDIR /app
#2 CACHED

#3 [2/3] RUN pip install flask
#3 1.021 Collecting flask
#3 1.100   Downloading flask-3.1.3-py3-none-any.whl (103 kB)
#3 ...

#4 [tools 1/1] RUN python check.py
#4 0.410 reading settings.toml
#3 2.900 Successfully installed flask-3.1.3
#3 DONE 3.1s

#4 [tools 1/1] RUN python check.py
#4 0.412 no key named DATABASE_URL
#4 ERROR: process "/bin/sh -c python check.py" did not complete successfully: exit code: 1
------
 > [tools 1/1] RUN python check.py:
0.412 no key named DATABASE_URL
------
"""


@pytest.mark.parametrize("rule", built_in(OMISSIONS), ids=lambda rule: rule.name)
def test_built_in_rules_are_valid(rule):
    assert rule.problem() is None


def test_the_command_that_failed_stays():
    content = show("make -k", COMPILES, "make: *** [Makefile:4: c.o] Error 1\n", 2).content
    assert content.startswith("[+5 compile commands]\ngcc -O2 -Wall -Iinclude -c src/c.c -o c.o\nmake: ***")


def test_a_dry_run_is_shown_whole():
    assert show("make -n", COMPILES).filter is None


def test_buildkit_is_regrouped_by_step():
    assert show("docker build .", "", BUILDKIT, 1).content.split("\n")[:7] == [
        "[1/3] WORKDIR /app CACHED",
        "[2/3] RUN pip install flask",
        " Successfully installed flask-3.1.3",
        "[tools 1/1] RUN python check.py",
        " reading settings.toml",
        " no key named DATABASE_URL",
        ' ERROR: process "/bin/sh -c python check.py" did not complete successfully: exit code: 1',
    ]


def test_a_step_that_succeeded_keeps_its_warnings_and_its_end():
    printed = ["warning: old flag", *(f"made part {n}" for n in range(200))]
    text = "#5 [2/2] RUN ./gen\n" + "".join(f"#5 0.{n} {line}\n" for n, line in enumerate(printed))
    content = show("docker build .", text + "#5 DONE 1.0s\n").content
    assert content.startswith("[2/2] RUN ./gen\n warning: old flag\n [+196 lines]\n made part 196\n")


def test_classic_docker_keeps_its_steps():
    step = (
        "Step {}/3 : RUN true\n ---> Running in 0123456789ab\nRemoving intermediate container 0123456789ab\n"
    )
    shown = show("docker build .", "".join(map(step.format, "123")))
    assert shown.content == "Step 1/3 : RUN true\nStep 2/3 : RUN true\nStep 3/3 : RUN true"


def test_gradle_keeps_a_test_task_that_did_not_run():
    tasks = ("compileJava", "processResources", "classes", "compileTestJava", "test")
    text = "".join(f"> Task :{task} UP-TO-DATE\n" for task in tasks) + "BUILD SUCCESSFUL in 1s\n"
    assert show("./gradlew test", text).content == "> Task :test UP-TO-DATE\nBUILD SUCCESSFUL in 1s"


def test_a_bar_keeps_its_last_frame_and_its_trouble():
    frames = [f"fit [{'=' * (n // 5):20}] {n}% loss={'nan' if n == 50 else n}" for n in range(0, 101, 5)]
    lines = show("python fit.py", "\n".join(frames)).content.split("\n")
    assert lines[:5] == ["[+9 progress frames]", *frames[9:11], "[+9 progress frames]", frames[-1]]


@pytest.mark.parametrize(
    "row", ["{name:8} ████████████ {n}0%", "████████████ {n}0% {name}", "██████████████ {n}0%"]
)
def test_a_bar_chart_is_not_progress(row):
    names = ("python", "rust", "go", "ruby", "java", "perl", "lua")
    text = "\n".join(row.format(name=name, n=n) for name, n in zip(names, "3141592", strict=True))
    assert show("./chart", text).content == text


def test_several_npm_scripts_keep_their_banners():
    text = "".join(
        f"\n> {name}@1.0.0 build\n> tsc --project tsconfig.{name}.json\n\n" for name in ("api", "web", "cli")
    )
    assert "> web@1.0.0 build" in show("npm run build --workspaces", text).content
