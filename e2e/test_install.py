"""Installs the project as users do, outside the checkout. It needs the package registry."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.harness import BYPASS, Server
from e2e.scripted_model import call

pytestmark = pytest.mark.soak

ROOT = Path(__file__).parents[1]


def run(*command, cwd, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installers")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    run(folder / "bin/pip", "install", "pipx", "uv", cwd=folder)
    return folder / "bin"


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def source(request, installers, tmp_path_factory):
    """Made from the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    if request.param == "wheel":
        run(installers / "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=folder)
        return next(folder.glob("dist/*.whl"))
    for step in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m all"):
        run("git", *step.split(), cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return f"git+{folder.as_uri()}"


def install(installer, installers, source, target):
    target.mkdir()
    programs, own = str(target / "bin"), str(target / "own")
    if installer == "pip":
        run(sys.executable, "-m", "venv", target, cwd=target)
        run(target / "bin/pip", "install", source, cwd=target)
    elif installer == "pipx":
        run(
            installers / "pipx",
            "install",
            source,
            cwd=target,
            PIPX_HOME=own,
            PIPX_BIN_DIR=programs,
            PIPX_MAN_DIR=own,
        )
    else:
        command = (installers / "uv", "tool", "install", "--python", sys.executable, source)
        run(*command, cwd=target, UV_TOOL_DIR=own, UV_TOOL_BIN_DIR=programs)
    return target / "bin/agent-server"


@pytest.mark.parametrize("installer", ["pip", "pipx", "uv"])
def test_the_installed_server_does_its_job_in_a_project_with_the_same_package_names(
    box, scripted, installers, source, installer, tmp_path
):
    program = install(installer, installers, source, tmp_path / "installed")
    for name in ("tools", "protocol", "eco"):
        box.write(f"{name}/__init__.py", "raise SystemExit('the project was imported')")
    printed = (ROOT / "bench/corpus/apt-install-ncdu/stdout.txt").read_text()
    model = scripted([call("Bash", command="seq 1 2000"), call("Bash", command="tail -n 1 $ECO/1"), "Done."])
    installed = box.spawn(
        "--stdio",
        *BYPASS,
        env=model.env() | {"PYTHONPATH": "."},
        kind=lambda command, *place: Server([program, *command[1:]], *place),
    )
    assert installed.prompt("Go.")["result"] == "Done."
    capped, last = (result.text for result in model.requests[-1].tool_results)
    assert ("$ECO/1" in capped, last) == (True, "2000")
    # This filter is a rule in a TOML file.
    here, there = (server.compress("apt-get install ncdu", printed) for server in (box.serve(), installed))
    assert there["filter"] == here["filter"] is not None
    assert installed.close() == 0
