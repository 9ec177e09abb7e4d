"""What commands see of the machine beside the working folders: the system, and the installed tools."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_server.permissions.sandbox.git.run import git_list
from tools.paths import is_within, resolved
from tools.process.mounts import TMP, VAR_TMP

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /var/cache
    /nix /gnu /run/current-system /snap /home/linuxbrew /run/systemd/resolve
    /var/lib/dpkg /var/lib/apt /var/lib/rpm /var/lib/pacman /var/lib/snapd /var/lib/ca-certificates
    /var/lib/gems /var/lib/ghc /var/lib/texmf
"""
# Toolchains and their settings, from the home folder. Credential stores among them are hidden all the same.
_AT_HOME = """
    .gitconfig .config/git .local/bin .local/lib
    .pyenv .virtualenvs .conda/envs miniconda3 anaconda3 miniforge3 micromamba .pixi .condarc
    .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/pipx .local/share/virtualenvs
    .local/share/pypoetry .config/pip .pip .config/uv .config/ruff .config/pypoetry/config.toml
    .nvm .volta .fnm .local/share/fnm .bun/bin .deno/bin .npm-global .local/share/pnpm/global
    .rustup .cargo/bin .cargo/env .cargo/config .cargo/config.toml .config/go/env go/bin sdk
    .asdf .tool-versions .local/share/mise .config/mise .sdkman .jdks .m2/toolchains.xml Android/Sdk
    .rbenv .rvm .gem .ghcup .opam .dotnet .nix-profile .linuxbrew
"""
# Each names a toolchain, or a file that tools need, wherever it is.
_TOOL_VARIABLES = """
    JAVA_HOME GOROOT RUSTUP_HOME PYENV_ROOT NVM_DIR CONDA_PREFIX VIRTUAL_ENV ANDROID_HOME DOTNET_ROOT GEM_HOME
    CUDA_HOME ASDF_DATA_DIR PIP_CONFIG_FILE PIP_FIND_LINKS GIT_CONFIG_GLOBAL
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT
"""
_SEARCH_PATHS = "PATH PYTHONPATH NODE_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH"
# What a program in PREFIX/bin needs of PREFIX. The rest stays hidden, as PREFIX may be another project.
_PARTS_OF_A_PREFIX = "bin lib lib64 libexec include share ssl conda-meta pyvenv.cfg"
# Tools look for these in every folder above the project, and fail on one that they cannot open.
_SOUGHT_ABOVE = """
    pyproject.toml setup.cfg setup.py tox.ini pytest.ini ruff.toml .ruff.toml mypy.ini uv.toml .python-version
    package.json pnpm-workspace.yaml tsconfig.json .prettierrc .eslintrc.json .browserslistrc .nvmrc
    Cargo.toml rust-toolchain.toml rustfmt.toml go.mod go.work .clang-format
    .editorconfig .tool-versions .gitignore .ignore
"""
_GIT_FILE_SETTINGS = r"^(include.*\.path|core\.(excludes|attributes)file|core\.hookspath|init\.templatedir)$"


class MachineView:
    """It is settled once, and takes nothing from the `working_folders`, where a command can plant a link."""

    def __init__(self, working_folders: Iterable[Path]) -> None:
        self._home = resolved(os.path.expanduser("~"))
        self._working_folders = list(working_folders)
        system = with_links(map(Path, _SYSTEM.split()))
        named = _paths_in_variables(_SEARCH_PATHS)
        self.search_paths = [path for path in self._usable(named) if not is_within(path, system)]
        """Folders on PATH and the like. They may be any project's, so they are searched for secret files."""

        tools = [self._home / name for name in _AT_HOME.split()]
        tools += _paths_in_variables(_TOOL_VARIABLES)
        tools += self._files_of_git()
        tools += self._settings_above()
        for prefix in self._prefixes():
            tools += [prefix / part for part in _PARTS_OF_A_PREFIX.split()]
        self.readable = sorted({*system, *self.search_paths, *self._usable(tools)})

    def _usable(self, paths: Iterable[Path]) -> list[Path]:
        """Leaves out the home folder and what is above it, which would show everything."""
        outside = (path for path in paths if not is_within(path, self._working_folders))
        return [path for path in with_links(outside) if not is_within(self._home, [path])]

    def _prefixes(self) -> set[Path]:
        """The folders above each `bin` that is on PATH, or that a link on PATH leads into."""
        folders = set(self.search_paths)
        for folder in self.search_paths:
            with suppress(OSError), os.scandir(folder) as entries:
                folders.update(resolved(entry.path).parent for entry in entries if entry.is_symlink())
        prefixes = {folder.parent for folder in folders if folder.name == "bin"}
        return (prefixes | {resolved(sys.base_prefix)}) - {self._home, self._home / ".local"}

    def _settings_above(self) -> list[Path]:
        above = {parent for folder in self._working_folders for parent in folder.parents} - {TMP, VAR_TMP}
        paths = (folder / name for folder in above for name in _SOUGHT_ABOVE.split())
        return [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]

    def _files_of_git(self) -> Iterator[Path]:
        options = ["--global", "--includes", "--null", "--path", "--get-regexp", _GIT_FILE_SETTINGS]
        for setting in git_list(Path("/"), "config", *options):
            yield self._home / setting.partition("\n")[2]


def with_links(paths: Iterable[Path]) -> list[Path]:
    """Returns those that exist, resolved. A symlink is returned too, so that its name leads there."""
    found = []
    for path in paths:
        if os.path.exists(path):
            found.append(resolved(path))
            if os.path.islink(path):
                found.append(resolved(path.parent) / path.name)
    return found


def _paths_in_variables(names: str) -> list[Path]:
    values = (os.environ.get(name, "") for name in names.split())
    return [Path(path) for value in values for path in value.split(os.pathsep) if os.path.isabs(path)]
