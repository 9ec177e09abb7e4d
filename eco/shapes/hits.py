"""Search hits, with each file named once. Past a limit: the first, the unusual, and counts by file."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Text, concatenated, times
from eco.recogniser import Rendering
from eco.shapes.blobs import LONG_LINE, fold_line
from eco.shapes.listing import counts_by_folder, most_results, shared_root
from eco.shapes.names import is_list_of_names
from eco.similarity.alike import (
    Ignore,
    pattern_of,
)
from eco.similarity.odd import (
    odd_ones,
)
from eco.similarity.thinning import thin


class Hit(Struct, frozen=True):
    """A line of a search's output. One with no path is shown as it came."""

    text: str
    path: str = ""
    number: str = ""
    matched: bool = True
    """False for context and separators."""


class Hits(Struct, frozen=True):
    hits: Sequence[Hit]
    words: Sequence[str] = ()
    """What was searched for, which a folded line keeps."""

    def render(self, budget: Budget) -> Rendering:
        matches = [at for at, hit in enumerate(self.hits) if hit.matched]
        is_whole = len(matches) <= most_results(budget) or is_list_of_names(
            [hit.text for hit in self.hits], budget
        )
        end = len(self.hits) if is_whole else matches[budget.limit(40, floor=10)]
        later = [at for at in matches if at >= end]
        odd = _unusual([self.hits[at].text for at in matches], budget) if later else []
        kept = set(thin(len(self.hits), head=end, odd=(matches[at] for at in odd)))
        shown = [self.hits[at] for at in sorted(kept)]
        rest = [self.hits[at].path for at in later if at not in kept]
        files = [list(group) for _, group in groupby(shown, lambda hit: hit.path)]
        root, heading = shared_root([file[0].path for file in files])
        lines = [*heading, *(line for file in files for line in self._file(file, root))]
        omitted = ["parts of long lines"] if any(len(hit.text) > LONG_LINE for hit in shown) else []
        if rest:
            omitted.append(f"{len(rest)} hits")
            lines += counts_by_folder(rest, "hit", budget) if rest[0] else [Gap(len(rest), "more line")]
        return Rendering(lines, omitted)

    def _file(self, hits: list[Hit], root: str) -> Iterator[Text]:
        path = f" {hits[0].path.removeprefix(root)}" if root else hits[0].path
        if not path or len(hits) == 1:
            for hit in hits:
                yield concatenated(filter(None, (path, hit.number, fold_line(hit.text, self.words))), ":")
            return
        yield f"{path}:"
        in_context = not all(hit.matched for hit in hits)
        for hit, same in groupby(hits):
            mark = ":" if in_context and hit.matched and hit.number else ""
            line: Text = hit.number + mark
            if len(hit.text) > LONG_LINE:
                line = (line, "\t", fold_line(hit.text, self.words))
            elif hit.text:
                line = f"{hit.number}{mark}\t{hit.text}"
            count = len(list(same))
            yield from [(line, " ", times(count))] if count > 1 and not in_context else [line] * count


def _unusual(texts: list[str], budget: Budget) -> list[int]:
    """Hits that stand out by their punctuation, their first word, or their words."""
    texts = [text[:200].strip() for text in texts]
    signs = [pattern_of(text, Ignore.WORDS) for text in texts]
    openings = [text.partition(" ")[0] for text in texts]
    patterns = [pattern_of(text, Ignore.NAMES) for text in texts]
    return odd_ones([signs, openings, patterns, texts], most=budget.limit(20, floor=10))
