"""Lines that say what the lines below them are about."""

from eco.text.pattern import Pattern

_STARTS = ("==", "--", "##", "**", "__", "under ", "(in ")
_HEADING = Pattern(
    r"""(?x)
      [-=#*_]{2,}+ >? \ ++ (?![A-Z]++:) \S*? \w     # === worker-a, ==> a.log <==, but not --- PASS: TestA
    | (?=\S*[/.]) \S++ (?<=:) $                     # src/app.py:
    | under\ \S++$ | \(in\ \S++$                    # the folder of the paths below
    """
)


def is_heading(line: str) -> bool:
    """Tell whether the line is a ruled title, or names the file or folder of the lines below."""
    might_be = line.startswith(_STARTS) or line.endswith(":")
    return might_be and bool(_HEADING.match(line))
