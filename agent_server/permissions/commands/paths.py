"""The files that a command names, reads and changes, as far as its text shows."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agent_server.permissions.commands.parts import BUILTINS, allowable_words, argument_words, directories
from agent_server.permissions.commands.plain_reads import Reading, SearchedFiles, reading_of
from agent_server.permissions.files.disk import is_system_program
from eco.command.parse import Command, Part, Word
from eco.command.programs import Role, role_of, usual_name
from eco.tee import VARIABLE

_MAX_MATCHES = 10_000
_MAX_PATH_CHARACTERS = 4096
_STREAMS = {"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}
_KNOWN_START = re.compile(r'(?:~|"?\$(?:(\w+)|\{(\w+)\})"?)(?=/|\Z)')  # `~`, `$HOME` or `"${ECO}"`
_BARE_NAME = re.compile(r"(?<![$\w])(?<!\$\{)[A-Z]+\b")  # `HOME` in `HOME=/`, but not in `$HOME`
_GLOB = re.compile(r"[*?\[]")
# What brackets match depends on the locale, and `../*/../x` lists a folder that its matches do not show.
_UNCERTAIN_GLOB = re.compile(r"\[|[*?][^*?]*\.\.")
_QUOTED_NAME = re.compile(r"""['"]([\w./~-]+)['"]""")  # open('.env')
_CHANGES_OPERANDS = {"chmod", "chown", "mkdir", "mv", "patch", "rm", "rmdir", "shred", "tee", "touch"}
_CHANGES_OPERANDS |= {"truncate", "unlink"}
_COPIES = {"cp", "install", "ln", "mv", "rsync"}
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]*i|--in-place")  # sed -i.bak, perl -pi
_OUTPUT_OPTION = re.compile(r"(?:^| )(?:-o |--output[= ]|of=)(\S+)")  # curl -o FILE, dd of=FILE


class CommandPaths:
    """Answers for each part of one command. A `cd` in it makes several folders possible, and all count."""

    def __init__(self, command: Command, cwd: Path, saved: Path, working_folders: Sequence[Path]) -> None:
        self.command = command
        self._certain_folders = directories(command, cwd)
        self._folders = self._certain_folders or [cwd]
        self._working_folders = working_folders
        # A variable whose name stands in the command may be given another value.
        values = {"HOME": os.path.expanduser("~"), VARIABLE: str(saved)}
        bare_names = _BARE_NAME.findall(command.text)
        self._values = {name: value for name, value in values.items() if name not in bare_names}
        words = [word for part in command.parts for word in part.words]
        self._expands_only_words = command.text.count("$") == sum(word.source.count("$") for word in words)
        interpreters = (part for part in command.parts if role_of(part.program) is Role.INTERPRETER)
        self._first_interpreter = next(interpreters, None)
        self._readings: dict[Part, list[Reading] | None] = {}
        self._searches: dict[Part, list[SearchedFiles]] = {}

    def redirections(self) -> Iterator[tuple[Word, list[Path] | None, bool]]:
        """Each target, where it may lead (None if that cannot be told), and whether it may be written."""
        redirects = dict.fromkeys(redirect for part in self.command.parts for redirect in part.redirects)
        # `<f >/dev/stdin` opens f again, for writing.
        reopens = any(r.writes and r.target.text.startswith("/dev/std") for r in redirects)
        for redirect in redirects:
            if redirect.target.text not in _STREAMS:
                yield redirect.target, self._paths_of(redirect.target), redirect.writes or reopens

    def named(self, part: Part) -> set[Path]:
        """Whatever its words may name, also as `--file=NAME`, `@NAME`, `HEAD:NAME`, or in inline code."""
        if part.program != "echo" and (readings := self.readings(part)):
            paths = {path for reading in readings for path in reading.paths}
            # `ls *` is a look at the folder, like `ls`.
            listed = set() if readings[0].shows_content else self.expansions(part)
            return {path.parent if path in listed else path for path in paths}
        texts = [*(word.text for word in part.words[1:]), *part.assignments]
        inner = {re.split(r"[=@:]", text)[-1].strip("\"'") for text in texts}
        if part is self._first_interpreter:
            inner.update(_QUOTED_NAME.findall(self.command.text))
        found = {
            folder / os.path.expanduser(text) for text in filter(_is_name, inner) for folder in self._folders
        }
        likely = {path for path in found if os.path.isfile(path) or ".git" in path.parent.parts}
        # A sentence, such as a commit's message, may end in what looks like a path.
        return likely | {p for p in self._guessed(part.words[1:]) if " " not in str(p) or os.path.lexists(p)}

    def expansions(self, part: Part) -> set[Path]:
        """What its globs match. The names may be printed, whatever they were given as."""
        return self._guessed([word for word in part.words if not word.literal and _GLOB.search(word.text)])

    def changed(self, part: Part) -> set[Path]:
        """What a well-known program, or a well-known option, would write or remove."""
        if self.readings(part):
            return set()
        program, arguments = usual_name(part.program), argument_words(part)
        operands = [word for word in arguments if not word.text.startswith("-")]
        outputs = _OUTPUT_OPTION.findall(" ".join(part.argv))
        changed = self._guessed([Word(os.path.expanduser(output)) for output in outputs])
        if program in _COPIES and operands:
            has_target_option = any(word.text.startswith(("-t", "--target")) for word in arguments)
            destination = operands.pop(0 if has_target_option else -1)
            names = {source.name for source in self._guessed(operands)}
            for place in self._guessed([destination]):
                changed |= {place / name for name in names} if os.path.isdir(place) else {place}
        in_place = program in ("sed", "perl") and any(map(_IN_PLACE.match, part.argv))
        return changed | self._guessed(operands) if in_place or program in _CHANGES_OPERANDS else changed

    def readings(self, part: Part) -> list[Reading] | None:
        """For a program that only reads, what it reads in each folder that it may run in."""
        if part not in self._readings:
            found = [self._reading(part, folder) for folder in self._folders] if part.argv else [None]
            self._readings[part] = [reading for reading in found if reading] if all(found) else None
        return self._readings[part]

    def searched(self, part: Part) -> list[str]:
        """The files inside folders whose content it searches."""
        return [file for search in self._searches_of(part) for file in search.files]

    def searches_too_much(self) -> bool:
        """Whether a search covers more files than can be checked."""
        return any(search.is_too_large for part in self.command.parts for search in self._searches_of(part))

    def is_plain(self, part: Part) -> bool:
        """Whether it is certain to do nothing but what `readings` and `searched` say."""
        if not (self.readings(part) and self._certain_folders and self._expands_only_words):
            return False
        is_bare = len(part.words) == len(part.argv) and part.words[0].text == usual_name(part.program)
        return (
            is_bare
            and allowable_words(part) == [word.text for word in part.words]
            and not (part.looped or part.substituted)
            and all(redirect.target.text in _STREAMS for redirect in part.redirects if redirect.writes)
            and all(word.literal or not _UNCERTAIN_GLOB.search(word.text) for word in part.words)
            and not any(_is_per_process(path) for r in self.readings(part) or () for path in r.paths)
            and (part.program in BUILTINS or is_system_program(part.program, self._working_folders))
            and all(search.is_whole for search in self._searches_of(part))
        )

    def _searches_of(self, part: Part) -> list[SearchedFiles]:
        if part not in self._searches:
            readings = self.readings(part) or self._any_search(part)
            self._searches[part] = [search for reading in readings for search in reading.searches()]
        return self._searches[part]

    def _reading(self, part: Part, folder: Path) -> Reading | None:
        argv = [part.program]
        for word in argument_words(part):
            if (texts := self._expanded(word, folder)) is None:
                return None
            argv += texts
        return reading_of(argv, folder, fed=part.fed and "<" not in self.command.text)

    def _any_search(self, part: Part) -> list[Reading]:
        """A search whose words are not all understood may cover any folder that it names."""
        descends = any(re.fullmatch(r"-\w*[rR]\w*|--.*recurs\w+", word) for word in part.argv)
        if role_of(part.program) is not Role.GREP or (usual_name(part.program) == "grep" and not descends):
            return []
        places = [str(path) for path in self.named(part) if os.path.exists(path)]
        implied = [] if part.fed else list(map(str, self._folders))
        return [Reading("grep", Path("/"), places or implied, [("-r", "")])]

    def _paths_of(self, word: Word) -> list[Path] | None:
        paths = []
        for folder in self._folders:
            texts = self._expanded(word, folder)
            if texts is None or not (self._certain_folders or all(map(os.path.isabs, texts))):
                return None
            paths += [folder / text for text in texts]
        return None if any(map(_is_per_process, paths)) else paths

    def _guessed(self, words: Sequence[Word]) -> set[Path]:
        """Where the words lead, leaving out what cannot be told."""
        each = ((folder, self._expanded(word, folder)) for word in set(words) for folder in self._folders)
        return {folder / text for folder, texts in each for text in texts or () if text}

    def _expanded(self, word: Word, folder: Path) -> list[str] | None:
        """The words that bash makes of it, or None if that cannot be told."""
        if not _is_name(word.text):
            return None
        if word.literal:
            return [word.text]
        start, source = "", word.source
        if known := _KNOWN_START.match(source):
            if not (start := self._values.get(known[1] or known[2] or "HOME", "")):
                return None
            source = ('"' if known[0].count('"') == 1 else "") + source[known.end() :]
        quoted = "".join(source.split('"')[1::2])
        if re.search(r"[$`'\\~()]", source) or re.search(r"[*?\[{},]", quoted):
            return None
        return _globbed(start, source.replace('"', ""), folder)


def _globbed(start: str, pattern: str, folder: Path) -> list[str] | None:
    if not re.search(r"[*?\[{]", pattern):
        return [start + pattern]
    import bracex  # These are slow to load.
    from wcmatch import fnmatch

    words: list[str] = []
    with suppress(bracex.ExpansionLimitException):
        for alternative in filter(None, bracex.expand(pattern, limit=100)):
            found = [start]
            for name in re.findall(r"[^/]+|/", alternative):
                if _GLOB.search(name):
                    matcher = fnmatch.compile(name, flags=fnmatch.CASE)
                    found = [at + match for at in found for match in matcher.filter(_listed(folder / at))]
                else:
                    found = [at + name for at in found]
                if len(found) + len(words) > _MAX_MATCHES:
                    return None
            words += sorted(at for at in found if os.path.lexists(folder / at)) or [start + alternative]
        return words
    return None


def _listed(folder: Path) -> list[str]:
    """Before bash 5.2, `.*` matches `..` too."""
    with suppress(OSError):
        return [".", "..", *os.listdir(folder)]
    return []


def _is_name(text: str) -> bool:
    return len(text) <= _MAX_PATH_CHARACTERS and "\0" not in text


def _is_per_process(path: Path) -> bool:
    """These lead elsewhere for the shell than for the server."""
    return os.path.normpath(path).lstrip("/").startswith(("proc/", "dev/fd/"))
