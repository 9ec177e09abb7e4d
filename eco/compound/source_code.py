"""Tells source code by its looks, whichever command printed it."""

from eco.text import MAX_SHOWN_CHARACTERS
from eco.text.pattern import Pattern

# Both are judgements, checked against the recorded outputs.
_LEAST_STATEMENTS = 6
_LEAST_CODE_SHARE = 0.75

_STATEMENT = Pattern(
    r"""(?mx)
    ^ [ \t]*+
    (?: def | class | function | func | fn | pub | impl | struct | enum | interface | type | module
      | import | from | export | package | use | using | require | \#include | \#define
      | const | let | var | val | static | public | private | protected | async | void | int
      | return | if | for | while | CREATE | ALTER
    ) [ (] [^\n]{0,200}? [(){}=:;_]                        # return rules.load(rows)
    """
)
_LINE_NUMBER = Pattern(r"(?m)^ *+\d++(?:\t|: ?)")  # "    12\tcode", "12: code"
_MARGIN_LINE = Pattern(r"(?m)^\S.*")
_OTHER_CODE = Pattern(
    r"""(?x)
      [})\]@\#"'] | /[/*] | (?:end|fi|done|import|from|package) \b   # a closer, decorator, comment or import
    | [\w.]+ (?: :[ ]\S+ )? [ ]=[ ]                                  # LIMIT = 10
    | .* [{;] $                                                      # size_t length(void) {
    """
)


def looks_like_source(text: str) -> bool:
    """Tell whether the text has several statements, and most of its unindented lines are code.

    A test report or a compiler quotes code too, but its unindented lines are headings of its own.
    """
    sample = _LINE_NUMBER.sub("", text[:MAX_SHOWN_CHARACTERS])
    if len(_STATEMENT.findall(sample)) < _LEAST_STATEMENTS:
        return False
    margin = _MARGIN_LINE.findall(sample.partition("\n")[2])  # The first line may be a viewer's heading.
    code = [line for line in margin if _STATEMENT.match(line) or _OTHER_CODE.match(line)]
    return len(code) >= _LEAST_CODE_SHARE * len(margin)
