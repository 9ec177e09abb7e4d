"""The files that a command names, reads and changes, as far as its text shows.

There are two kinds of answer. `readings` and `redirections` are certain or say that they are not, so they may
allow a command. `named` and `changed` are guesses that err on the side of more, so they only ask or deny.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_server.permissions.commands.expansion import WILDCARD, WordExpander, could_be_path
from agent_server.permissions.commands.folders import PartFolders
from agent_server.permissions.commands.parts import allowable_words, argument_words, git_folder
from agent_server.permissions.commands.plain_reads import Reading, reading_of
from agent_server.permissions.commands.searches import SearchedFiles, list_searches
from agent_server.permissions.files.disk import is_system_program
from eco.command.parse import Command, Part, Word
from eco.command.programs import Role, role_of, usual_name
from eco.command.syntax.parts import Redirect
from tools.paths import is_within, resolved

_BUILTINS = {"cd", "echo", "pwd", "true"}
_STREAMS = {"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}
_UNCERTAIN_GLOB = re.compile(
    r"""
      \[                  # What brackets match depends on the locale.
    | [*?] [^*?]* \.\.    # `../*/../x` lists a folder that its matches do not show.
    """,
    re.VERBOSE,
)
_EXIT_CODE_MESSAGE = re.compile(
    r"""
      " (?: [^"$`\\] | \$\? | \$\{PIPESTATUS\[[\d@]\]\} )* "    # "exit: $?"
    | [\w=:-]* \$\?                                           # exit=$?
    """,
    re.VERBOSE,
)
_QUOTED_NAME = re.compile(r"""['"]([\w./~-]+)['"]""")  # open('.env')
_OPTION_WITH_VALUE = re.compile(r"-[\w-]+=(?P<value>.+)")  # --file=../a
_RECURSIVE_OPTION = re.compile(r"-\w*[rR]\w*|--.*recurs\w+")  # -rn, --dereference-recursive
_CHANGES_OPERANDS = {
    "chmod",
    "chown",
    "mkdir",
    "mv",
    "patch",
    "rm",
    "rmdir",
    "shred",
    "tee",
    "touch",
    "truncate",
    "unlink",
}
_COPIES = {"cp", "install", "ln", "mv", "rsync"}
_IN_PLACE_OPTION = re.compile(r"-[a-zA-Z0-9]*i|--in-place")  # sed -i.bak, perl -pi
_OUTPUT_OPTION = re.compile(r"(?:^| )(?:-o |--output[= ]|of=)(\S+)")  # curl -o FILE, dd of=FILE


class RedirectedFile(NamedTuple):
    target: Word
    paths: list[Path] | None
    """Where it may lead, or None if that cannot be told."""
    writing: bool


class CommandPaths:
    """Answers for each part of one command. Where a part may run in several folders, all of them count."""

    def __init__(self, command: Command, cwd: Path, saved: Path, working_folders: Sequence[Path]) -> None:
        self.command = command
        self.folders = PartFolders(command, cwd)
        self._working_folders = working_folders
        self._expander = WordExpander(command.text, saved)
        self._expands_only_words = _has_dollars_only_in_words(command)
        interpreters = (part for part in command.parts if role_of(part.program) is Role.INTERPRETER)
        self._first_interpreter = next(interpreters, None)
        self._readings: dict[Part, list[Reading] | None] = {}
        self._searches: dict[Part, list[SearchedFiles]] = {}

    def redirections(self) -> Iterator[RedirectedFile]:
        """Yield each file that the command redirects to or from. Streams such as /dev/null are left out."""
        # Each part of a group such as `{ a; b; } > f` carries the group's redirections.
        redirects: dict[Redirect, set[Path]] = defaultdict(set)
        for part in self.command.parts:
            for redirect in part.redirects:
                redirects[redirect].update(self.folders.of(part))
        # `<f >/dev/stdin` opens f again, for writing.
        written = [redirect.target.text for redirect in redirects if redirect.writes]
        reopens_streams = any(target.startswith("/dev/std") for target in written)
        for redirect, folders in redirects.items():
            if redirect.target.text not in _STREAMS:
                paths = self._certain_paths(redirect.target, folders)
                yield RedirectedFile(redirect.target, paths, redirect.writes or reopens_streams)

    def named(self, part: Part) -> set[Path]:
        """Return every path that a part's words may stand for."""
        readings = self.readings(part)
        if readings and part.program != "echo":  # What echo prints may become another program's operand.
            paths = {path for reading in readings for path in reading.paths}
            if readings[0].shows_content:
                return paths
            # `ls *` is a look at the folder, like `ls`, and not at each file in it.
            listed = self.glob_matches(part)
            return {path.parent if path in listed else path for path in paths}

        paths = self._named_inside_words(part)
        for path in self._guess_paths(part, part.words[1:]):
            # A sentence, such as a commit's message, may end in what looks like a path.
            if " " not in str(path) or os.path.lexists(path):
                paths.add(path)
        return paths

    def _named_inside_words(self, part: Part) -> set[Path]:
        """Return the files named as in `--file=NAME`, `@NAME` and `HEAD:NAME`, or quoted in inline code."""
        texts = [word.text for word in part.words[1:]] + list(part.assignments)
        names = {re.split(r"[=@:]", text)[-1].strip("\"'") for text in texts}
        if part is self._first_interpreter:  # Its code may be in a heredoc, so the whole text is searched.
            names.update(_QUOTED_NAME.findall(self.command.text))

        paths = set()
        for name in filter(could_be_path, names):
            for folder in self.folders.of(part):
                path = folder / os.path.expanduser(name)
                # A hook counts before it exists.
                if os.path.isfile(path) or ".git" in path.parent.parts:
                    paths.add(path)
        return paths

    def glob_matches(self, part: Part) -> set[Path]:
        """Return the paths that a part's globs match. Even `echo ../*` would show those names."""
        globs = [word for word in part.words if not word.literal and WILDCARD.search(word.text)]
        return self._guess_paths(part, globs)

    def changed(self, part: Part) -> set[Path]:
        """Return what a well-known program such as `rm`, or an option such as `-o`, would write or remove."""
        if self.readings(part):
            return set()
        program = usual_name(part.program)
        arguments = argument_words(part)
        operands = [word for word in arguments if not word.text.startswith("-")]

        outputs = _OUTPUT_OPTION.findall(" ".join(part.argv))
        changed = self._guess_paths(part, [Word(os.path.expanduser(output)) for output in outputs])

        if program in _COPIES and operands:
            has_target_option = any(word.text.startswith(("-t", "--target")) for word in arguments)
            destination = operands.pop(0 if has_target_option else -1)
            changed |= self._copies_made(part, operands, destination)

        edits_in_place = program in ("sed", "perl") and any(map(_IN_PLACE_OPTION.match, part.argv))
        if edits_in_place or program in _CHANGES_OPERANDS:
            changed |= self._guess_paths(part, operands)
        return changed

    def _copies_made(self, part: Part, sources: Sequence[Word], destination: Word) -> set[Path]:
        """Return the paths that `cp SOURCES DESTINATION` writes: `cp a.py src` writes `src/a.py`."""
        names = {source.name for source in self._guess_paths(part, sources)}
        copies: set[Path] = set()
        for place in self._guess_paths(part, [destination]):
            if os.path.isdir(place):
                copies.update(place / name for name in names)
            else:
                copies.add(place)
        return copies

    def readings(self, part: Part) -> list[Reading] | None:
        """Return what a part reads in each folder that it may run in, or None if it may do more than read."""
        if part not in self._readings:
            self._readings[part] = self._find_readings(part)
        return self._readings[part]

    def _find_readings(self, part: Part) -> list[Reading] | None:
        if not part.argv:
            return None
        # With a `<` anywhere, its input may be a file or a heredoc instead.
        reads_pipe = part.fed and "<" not in self.command.text
        readings = []
        for folder in self.folders.of(part):
            argv = self._expand_argv(part, folder)
            reading = reading_of(argv, folder, fed=reads_pipe) if argv else None
            if reading is None:
                return None
            readings.append(reading)
        return readings

    def _expand_argv(self, part: Part, folder: Path) -> list[str] | None:
        """Return the arguments that the program would get, or None if that cannot be told."""
        argv = [part.program]
        for word in argument_words(part):
            if part.program == "echo" and _EXIT_CODE_MESSAGE.fullmatch(word.source):
                continue
            texts = self._expander.expand(word, folder)
            if texts is None:
                return None
            argv += texts
        return argv

    def searched(self, part: Part) -> list[str]:
        """Return the files inside folders whose content a part searches, as `grep -r` does."""
        return [file for search in self._searches_of(part) for file in search.files]

    def searches_too_much(self) -> bool:
        """Say whether any search in the command covers more files than can be checked."""
        return any(search.is_too_large for part in self.command.parts for search in self._searches_of(part))

    def _searches_of(self, part: Part) -> list[SearchedFiles]:
        if part not in self._searches:
            readings = self.readings(part) or self._guess_search(part)
            self._searches[part] = [search for reading in readings for search in list_searches(reading)]
        return self._searches[part]

    def _guess_search(self, part: Part) -> list[Reading]:
        """Take a search whose words are not all understood for a `grep -r` of every place that it names."""
        if role_of(part.program) is not Role.GREP:
            return []
        if usual_name(part.program) == "grep" and not any(map(_RECURSIVE_OPTION.fullmatch, part.argv)):
            return []
        places = [str(path) for path in self.named(part) if os.path.exists(path)]
        if not places and not part.fed:
            places = [str(folder) for folder in self.folders.of(part)]
        return [Reading("grep", Path("/"), places, [("-r", "")])]

    def is_plain(self, part: Part) -> bool:
        """Say whether a part is certain to do nothing but read what `readings` and `searched` list."""
        readings = self.readings(part)
        if not readings or not self.folders.are_certain or not self._expands_only_words:
            return False
        if part.looped or part.substituted or not self.runs_system_program(part):
            return False
        if any(redirect.writes and redirect.target.text not in _STREAMS for redirect in part.redirects):
            return False
        if any(_is_uncertain_glob(word) for word in part.words):
            return False
        if any(_is_per_process(path) for reading in readings for path in reading.paths):
            return False
        return all(search.is_whole for search in self._searches_of(part))

    def only_passes_on_text(self, part: Part) -> bool:
        """Say whether a part is the `cat` of `"$(cat <<'EOF' ... EOF)"`, which just quotes a long text."""
        if part.argv != ("cat",) or not part.substituted or not part.fed or part.redirects:
            return False
        if "<<<" in self.command.text:
            return False
        if any("$" in heredoc.body and not heredoc.is_quoted for heredoc in self.command.heredocs):
            return False
        return self.runs_system_program(part)

    def stays_inside(self, part: Part) -> bool:
        """Say whether a part runs in the working folders, and names nothing outside them."""
        paths = [*self.folders.of(part), *self._guess_paths(part, argument_words(part))]
        for word in argument_words(part):
            if option := _OPTION_WITH_VALUE.fullmatch(word.text):
                paths += self._guess_paths(part, [Word(option["value"])])
        # A commit's message may start with a route, such as "/health answers 200".
        places = (resolved(path) for path in paths if " " not in str(path) or os.path.lexists(path))
        return self.folders.are_certain and all(is_within(place, self._working_folders) for place in places)

    def runs_system_program(self, part: Part) -> bool:
        """Say whether a part runs the system's own program: `cat`, not `./cat`, `env cat` or `PATH=. cat`."""
        is_wrapped = len(part.words) != len(part.argv)
        if is_wrapped or part.words[0].text != usual_name(part.program):
            return False
        has_assignments = len(allowable_words(part)) != len(part.words)
        if has_assignments:
            return False
        return part.program in _BUILTINS or is_system_program(part.program, self._working_folders)

    def _certain_paths(self, word: Word, folders: set[Path]) -> list[Path] | None:
        """Return every path that a word may lead to, or None if that cannot be told."""
        paths = []
        for folder in sorted(folders):
            texts = self._expander.expand(word, folder)
            if texts is None:
                return None
            if not self.folders.are_certain and not all(map(os.path.isabs, texts)):
                return None
            paths += [folder / text for text in texts]
        return None if any(map(_is_per_process, paths)) else paths

    def _guess_paths(self, part: Part, words: Sequence[Word]) -> set[Path]:
        """Return the paths that some words of a part may lead to, leaving out what cannot be told."""
        paths: set[Path] = set()
        for word in set(words):
            for folder in self.folders.of(part):
                texts = self._expander.expand(word, folder) or []
                for start in {folder, folder / git_folder(part)}:
                    paths.update(start / text for text in texts if text)
        return paths


def _has_dollars_only_in_words(command: Command) -> bool:
    """Say whether each `$` is in an argument. One elsewhere may show a variable: `cat <<< $TOKEN`."""
    outer_words = [word for part in command.parts if not part.substituted for word in part.words]
    in_words = sum(word.source.count("$") for word in outer_words)
    in_quoted_heredocs = sum(heredoc.body.count("$") for heredoc in command.heredocs if heredoc.is_quoted)
    return command.text.count("$") == in_words + in_quoted_heredocs


def _is_uncertain_glob(word: Word) -> bool:
    """Say whether bash may match a word against other files than `WordExpander` does."""
    if word.literal or _EXIT_CODE_MESSAGE.fullmatch(word.source):
        return False
    return bool(_UNCERTAIN_GLOB.search(word.text))


def _is_per_process(path: Path) -> bool:
    """Say whether a path leads elsewhere for the shell than for the server, as /proc/self/cwd does."""
    return os.path.normpath(path).lstrip("/").startswith(("proc/", "dev/fd/"))
