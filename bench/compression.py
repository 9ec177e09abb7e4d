"""Score eco on recorded outputs, beside the peers' recorded figures."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from bench.cases import CORPUS, load_cases, plain, tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=CORPUS)
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases with this in their name")
    parser.add_argument("-v", action="store_true", help="a line for each case")
    parser.add_argument("--show", action="store_true", help="print each rendering")
    options = parser.parse_args()

    rows = defaultdict(list)
    for case in (case for case in load_cases(options.folder) if options.k in case.name):
        shown, uncompressed = case.show(), plain(case.stdout, case.stderr)
        size, lost = tokens(uncompressed), case.faults(shown.content)
        rows["plain"].append((size, size, bool(case.lost(uncompressed))))
        for peer, figures in case.about.get("peers", {}).items():
            rows[peer].append((size, figures["tokens"], bool(figures["lost"])))
        rows["eco"].append((size, tokens(shown.content), bool(lost)))
        if options.v or options.show or lost:
            print(f"{case.name:40}{size:7} ->{tokens(shown.content):6}  {shown.filter or '-'}", *lost)
        if options.show:
            print(shown.content, end="\n\n")

    print("| | shown | to act | typical | complete |\n| --- | ---: | ---: | ---: | ---: |")
    for name, results in rows.items():
        to_act = [(shown + size * lost, size) for size, shown, lost in results]
        typical = geometric_mean(max(cost, 1) / size for cost, size in to_act)
        shown_sum, to_act_sum = sum(shown for _, shown, _ in results), sum(cost for cost, _ in to_act)
        complete = sum(not lost for *_, lost in results)
        print(f"| {name} | {shown_sum:,} | {to_act_sum:,} | {typical:.2f} | {complete}/{len(results)} |")


if __name__ == "__main__":
    main()
