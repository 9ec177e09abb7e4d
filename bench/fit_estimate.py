"""Refit the weights of eco's token estimate to o200k_base, on the recorded outputs.

The method is least squares on the relative error, by coordinate descent, with no weight below zero. It prints
the error before and after, and the weights for eco/guard.py.
"""

from statistics import mean

from bench.cases import CORPUS, HARD, load_cases, tokens
from eco import guard

PIECE_CHARACTERS = 2000
ROUNDS = 300


def features_of(text):
    """Each count is divided by the true number of tokens, so that a perfect estimate sums to 1."""
    classes = text.encode().translate(guard._CLASS_OF_BYTE)
    true_tokens = tokens(text)
    return [classes.count(feature) / true_tokens for feature in guard._WEIGHTS]


def errors_of(rows, weights):
    return [sum(count * weight for count, weight in zip(row, weights, strict=True)) - 1 for row in rows]


def fitted(rows, weights):
    weights, errors = list(weights), errors_of(rows, weights)
    columns = list(zip(*rows, strict=True))
    for _ in range(ROUNDS):
        for at, column in enumerate(columns):
            slope = sum(error * count for error, count in zip(errors, column, strict=True))
            change = max(-slope / sum(count * count for count in column), -weights[at])
            weights[at] += change
            errors = [error + change * count for error, count in zip(errors, column, strict=True)]
    return weights


def main():
    texts = [case.stdout + case.stderr for case in load_cases(CORPUS) + load_cases(HARD)]
    pieces = [
        text[at : at + PIECE_CHARACTERS] for text in texts for at in range(0, len(text), PIECE_CHARACTERS)
    ]
    rows = list(map(features_of, pieces))
    present = list(guard._WEIGHTS.values())
    new = fitted(rows, present)
    for name, weights in (("present", present), ("refitted", new)):
        print(f"{name}: mean error {mean(map(abs, errors_of(rows, weights))):.1%} on {len(rows)} pieces")
    print({feature: round(weight, 2) for feature, weight in zip(guard._WEIGHTS, new, strict=True)})


if __name__ == "__main__":
    main()
