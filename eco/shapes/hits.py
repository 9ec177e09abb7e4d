"""Search hits, with each file named once.

    src/a.py:3:import os            src/a.py:
    src/a.py:9:    os.sync()        3	import os
    src/b.py:1:import os            9	    os.sync()
                                    src/b.py:1:import os

Too many hits are cut in two steps. First a file that floods the result, as a lock file does, is cut to a
sample. If the other hits are still too many, the room is shared fairly among their folders and files.
Hits that are unlike the rest stay in both steps, and those left out are counted by file.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Text, concatenated, times
from eco.recogniser import Rendering
from eco.shapes.blobs import LONG_LINE, fold_line
from eco.shapes.folders import counts_by_folder, fair_share, shared_root
from eco.shapes.listing import most_results
from eco.shapes.names import is_list_of_names
from eco.similarity.alike import Ignore, pattern_of
from eco.similarity.odd import odd_ones

# All of these are judgements.
_SHARED_HITS = 40
_MOST_ODD_HITS = 20
_HITS_OF_FLOOD = 5
_FLOOD_TIMES_USUAL = 10  # A flood has at least so many times the hits of the usual file.
_COMPARED_CHARACTERS = 200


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
    asked_for: Sequence[str] = ()
    """The paths that the command names. Such a file is never taken for a flood."""

    def render(self, budget: Budget) -> Rendering:
        matches = [at for at, hit in enumerate(self.hits) if hit.matched]
        chosen = self._choose(matches, budget)
        left_out = [self.hits[at].path for at in matches if at not in chosen]
        shown = self._with_context(chosen) if left_out else self.hits
        lines = self._grouped(shown)
        omitted = []
        if any(len(hit.text) > LONG_LINE for hit in shown):
            omitted.append("parts of long lines")
        if left_out:
            omitted.append(f"{len(left_out)} hits")
            has_paths = bool(left_out[0])
            lines += (
                counts_by_folder(left_out, "hit", budget) if has_paths else [Gap(len(left_out), "more line")]
            )
        return Rendering(lines, omitted)

    def _choose(self, matches: list[int], budget: Budget) -> set[int]:
        """Return the positions of the matching lines to show."""
        if len(matches) <= most_results(budget):
            return set(matches)
        chosen = set()
        floods = self._flooding_files(matches, budget)
        for path in floods:
            flood = [at for at in matches if self.hits[at].path == path]
            chosen |= self._sample(flood, _HITS_OF_FLOOD, most_odd=_HITS_OF_FLOOD)
        others = [at for at in matches if self.hits[at].path not in floods]
        texts = [hit.text for hit in self.hits if hit.path not in floods]
        if len(others) <= most_results(budget) or is_list_of_names(texts, budget):
            return chosen.union(others)
        room = budget.limit(_SHARED_HITS, floor=10)
        return chosen | self._sample(others, room, most_odd=budget.limit(_MOST_ODD_HITS, floor=10))

    def _flooding_files(self, matches: list[int], budget: Budget) -> set[str]:
        """Return the files that alone have half as many hits as are ever shown, and far more than others."""
        counts = Counter(self.hits[at].path for at in matches)
        median = sorted(counts.values())[(len(counts) - 1) // 2]  # `statistics` is slow to import.
        least = max(most_results(budget) // 2, _FLOOD_TIMES_USUAL * median)
        return {path for path, count in counts.items() if count >= least and path not in self.asked_for}

    def _sample(self, matches: list[int], room: int, *, most_odd: int) -> set[int]:
        shared = fair_share([self.hits[at].path for at in matches], room)
        odd = _odd_texts([self.hits[at].text for at in matches], most_odd)
        return {matches[place] for place in (*shared, *odd)}

    def _with_context(self, matches: set[int]) -> list[Hit]:
        """Return these matching lines, and the lines of context that the search gave around each."""
        kept = set(matches)
        for at in matches:
            kept.update(self._context_from(at, step=-1))
            kept.update(self._context_from(at, step=1))
        return [self.hits[at] for at in sorted(kept)]

    def _context_from(self, match: int, *, step: int) -> Iterator[int]:
        at = match
        while 0 <= at + step < len(self.hits):
            here, beside = self.hits[at], self.hits[at + step]
            if beside.matched or beside.path != here.path:
                return
            if here.number and beside.number and int(beside.number) != int(here.number) + step:
                return
            at += step
            yield at

    def _grouped(self, hits: Sequence[Hit]) -> list[Text]:
        files = [list(group) for _, group in groupby(hits, lambda hit: hit.path)]
        root = shared_root([file[0].path for file in files])
        lines: list[Text] = [f"under {root}"] if root else []
        for file in files:
            path = f" {file[0].path.removeprefix(root)}" if root else file[0].path
            if path and len(file) > 1:
                lines += [f"{path}:", *self._under_heading(file)]
            else:
                lines += [self._on_one_line(hit, path) for hit in file]
        return lines

    def _on_one_line(self, hit: Hit, path: str) -> Text:
        fields = (path, hit.number, fold_line(hit.text, self.words))
        return concatenated(filter(None, fields), ":")

    def _under_heading(self, hits: list[Hit]) -> Iterator[Text]:
        """Yield one file's hits as a number, a tab and the text. Among context, a colon marks a match."""
        has_context = not all(hit.matched for hit in hits)
        for hit, equal in groupby(hits):
            gutter = hit.number
            if has_context and hit.matched and hit.number:
                gutter += ":"
            line = concatenated([gutter, fold_line(hit.text, self.words)], "\t") if hit.text else gutter
            count = len(list(equal))
            if count > 1 and not has_context:
                yield line, " ", times(count)
            else:
                yield from [line] * count


def _odd_texts(texts: list[str], most: int) -> list[int]:
    """Return the positions of the hits that stand out by their punctuation, first word, pattern or text."""
    texts = [text[:_COMPARED_CHARACTERS].strip() for text in texts]
    punctuation = [pattern_of(text, Ignore.WORDS) for text in texts]
    first_words = [text.partition(" ")[0] for text in texts]
    patterns = [pattern_of(text, Ignore.NAMES) for text in texts]
    return odd_ones([punctuation, first_words, patterns, texts], most=most)
