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


def test_gradle_names_only_the_tasks_that_printed():
    quiet = "".join(f"> Task :{task}\n" for task in ("compileJava", "classes", "jar", "startScripts"))
    text = f"{quiet}\n> Task :run\ntotal 42\n\n{quiet}\nBUILD SUCCESSFUL in 1s\n"
    assert show("./gradlew run build", text).content == "> Task :run\ntotal 42\n\nBUILD SUCCESSFUL in 1s"


def test_cargo_says_finished_where_nothing_runs():
    text = "".join(f"   Compiling {name} v0.1.0 (/src/{name})\n" for name in ("core", "net", "app"))
    finished = "Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.44s"
    text += f"    {finished}\n"
    assert show("cargo build", "", text).content.strip() == finished
    assert finished not in show("cargo run", "", text + "     Running `target/debug/app`\n").content


def test_buildkit_drops_digests_that_end_their_line():
    digest = "sha256:" + "4f" * 32
    text = f"#1 [internal] load .dockerignore\n#1 {digest}\n#1 DONE 0.0s\n\n"
    text += f"#2 [1/1] FROM alpine@{digest}\n#2 extracting {digest}\n#2 DONE 1.9s\n"
    assert show("docker build .", "", text).content == "[1/1] FROM alpine\n[full output: $ECO/1]"


def test_a_docker_pull_keeps_its_result():
    states = ("Pulling fs layer", "Verifying Checksum", "Download complete", "Pull complete")
    layers = "".join(f"{letter * 12}: {state}\n" for state in states for letter in "ab")
    result = "failed to register layer: no space left on device"
    assert show("docker pull redis", layers, result, 1).content == f"{result}\nExit code 1"


def test_brew_keeps_what_was_installed_its_caveats_and_failures():
    kept = [
        "==> Caveats",
        "zsh completions have been installed to:",
        "🍺  /opt/homebrew/Cellar/just/1.40.0: 12 files, 4.1MB",
        "✘ Bottle fzf (0.60.0)",
    ]
    chatter = [
        "Adjust how often this is run with `$HOMEBREW_AUTO_UPDATE_SECS` or disable with",
        "`$HOMEBREW_NO_AUTO_UPDATE=1`. Hide these hints with `$HOMEBREW_NO_ENV_HINTS=1` (see `man brew`).",
        "==> Fetching downloads for: just and fzf",
        "✔︎ Bottle Manifest just (1.40.0)",
        "==> Pouring just--1.40.0.arm64_sequoia.bottle.tar.gz",
    ]
    assert show("brew install just fzf", "\n".join(chatter + kept)).content.split("\n") == kept


def test_go_keeps_the_module_that_it_could_not_find():
    text = "".join(f"go: downloading example.com/lib{n} v1.{n}.0\n" for n in range(8))
    text += "go: finding module for package example.com/gone\n"
    error = "app imports\n\texample.com/gone: cannot find module providing package example.com/gone"
    assert show("go mod tidy", "", text + error, 1).content.startswith(f"[+9 downloads]\n{error}\n")
