"""The samples here are written for the tests; captured output is under fixtures/builds."""

import pytest

from bench.cases import show

COMPILES = "".join(f"gcc -O2 -Wall -Iinclude -c src/{name}.c -o {name}.o\n" for name in "abcdef")


def test_the_command_that_failed_stays():
    content = show("make -k", COMPILES, "make: *** [Makefile:4: c.o] Error 1\n", 2).content
    assert content.startswith("[+5 compile commands]\ngcc -O2 -Wall -Iinclude -c src/c.c -o c.o\n")


def test_a_dry_run_is_shown_whole():
    assert show("make -n", COMPILES).filter is None


def test_gradle_keeps_a_test_task_that_did_not_run():
    tasks = ("compileJava", "processResources", "classes", "compileTestJava", "test")
    text = "".join(f"> Task :{task} UP-TO-DATE\n" for task in tasks) + "BUILD SUCCESSFUL in 1s\n"
    assert show("./gradlew test", text).content == "> Task :test UP-TO-DATE\nBUILD SUCCESSFUL in 1s"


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


def set_up(count):
    return "".join(f"Setting up lib{n}:amd64 (1.{n}-1) ...\n" for n in range(count))


def test_a_big_install_keeps_what_was_asked_for_removals_and_the_package_that_failed():
    plan = "The following packages will be REMOVED:\n  nano\n"
    failure = "Setting up redis (7.0) ...\ninvoke-rc.d: could not determine current runlevel\n"
    content = show("apt-get install -y lib7", plan + set_up(60) + failure).content
    assert content.startswith(f"{plan}Setting up lib7 1.7-1\n[+59 more packages]\n{failure}")


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("yarn list --depth 0", "├─ lib{0}@1.{0}.0"),
        ("apt-get -s upgrade | grep ^Inst", "Inst lib{0} [1.0] (1.{0} Debian:12/stable [amd64])"),
        ("make | grep Built", "[ 50%] Built target lib{0}"),
    ],
)
def test_a_list_that_was_asked_for_is_whole(command, line):
    content = show(command, "\n".join(map(line.format, range(45)))).content
    assert all(f"lib{n}" in content for n in range(45))


def test_a_plan_that_was_not_carried_out_stays():
    plan = "The following NEW packages will be installed:\n  cowsay figlet\n"
    text = f"Suggested packages:\n  {'filters ' * 20}\n{plan}Do you want to continue? [Y/n] Abort.\n"
    assert show("apt-get install cowsay", text, "", 1).content.startswith(plan)


def test_a_big_install_keeps_both_sides_of_a_changed_version():
    text = "Installed 61 packages\n - numpy==1.26.4\n + numpy==2.1.0\n"
    text += "".join(f" + lib{n}==1.{n}\n" for n in range(60))
    assert " - numpy==1.26.4\n + numpy==2.1.0\n[+60 more packages]" in show("uv sync", text).content


def test_pips_long_last_line_keeps_what_was_asked_for():
    text = "Successfully installed Type_Kit-2.0 " + " ".join(f"lib{n}-1.{n}" for n in range(60))
    content = show("pip install 'type-kit[all]>=2'", text).content
    assert content.startswith("Successfully installed Type_Kit-2.0 [+60 more packages]\n")


def test_a_ci_jobs_set_up_step_that_failed_stays_whole():
    step = [
        "##[group]Run actions/setup-node@v4",
        "with:",
        *(f"  option-{n}: true" for n in "abcdefghijklmnopqrst"),
    ]
    step += ["##[endgroup]", "Attempting to download 27..."]
    assert "option-k" not in show("gh run view --log", "\n".join(step)).content
    assert "option-k" in show("gh run view --log", "\n".join([*step, "##[error]Unable to find 27"])).content
