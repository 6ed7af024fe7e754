"""The most probable sentence need not be made of the most probable next words.

After "the dog", "barked" is the least probable word. Yet a sentence that gets there always ends,
while "ran" and "was" share their probability out among several endings. Greedy search never finds
that out, and a beam of three does.
"""

import argparse

from paddle_beam import Trace, beamsearch, exact_search

# The words that can follow each word. Any other word ends the sentence.
NEXT_WORDS: dict[str, list[tuple[float, str]]] = {
    "<start>": [(0.75, "the"), (0.25, "a")],
    "the": [(0.73, "dog"), (0.27, "cat")],
    "a": [(0.6, "bird"), (0.4, "fish")],
    "dog": [(0.4, "ran"), (0.35, "was"), (0.25, "barked")],
    "cat": [(0.6, "purred"), (0.4, "slept")],
    "bird": [(0.8, "sang"), (0.2, "flew")],
    "fish": [(1.0, "swam")],
    "ran": [(0.45, "away"), (0.3, "home"), (0.25, "<end>")],
    "was": [(0.55, "hungry"), (0.45, "wet")],
}


def next_words(prefix: list[str]) -> list[tuple[float, str]]:
    return NEXT_WORDS.get(prefix[-1], [(1.0, "<end>")])


def working(prefix: list[str]) -> str:
    """The factors of a sentence's probability, such as '75% × 73% × 25% × 100%'."""
    factors = []
    for length, chosen in enumerate([*prefix[1:], "<end>"], start=1):
        factors += [f"{p:.0%}" for p, word in next_words(prefix[:length]) if word == chosen]
    return " × ".join(factors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", metavar="FILE", help="draw the beam of three (.svg or .html)")
    args = parser.parse_args()

    trace = Trace("A beam of three finds the sentence that greedy search misses")
    results = {
        "greedy": beamsearch(next_words, beam_width=1),
        "beam of 2": beamsearch(next_words, beam_width=2),
        "beam of 3": beamsearch(next_words, beam_width=3, trace=trace),
        "exact": exact_search(next_words),
    }
    for name, (prefix, probability) in results.items():
        print(f"{name:10} {' '.join(prefix[1:]):19} {working(prefix)} = {probability:.1%}")
    if args.tree:
        try:
            trace.save(args.tree)
        except (OSError, ValueError) as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
