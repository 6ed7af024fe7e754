"""Pairs of sentences to learn from: a generated task, or two parallel text files."""

import random
from collections import Counter
from itertools import zip_longest
from pathlib import Path

START, END, UNKNOWN = 0, 1, 2
MAX_WORDS = 500

_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def spell(number):
    """The English words for a number under a million."""
    for unit, word in (1000, "thousand"), (100, "hundred"):
        if number >= unit:
            count, rest = divmod(number, unit)
            return spell(count) + [word] + (spell(rest) if rest else [])
    if number < 20:
        return [_ONES.split()[number]]
    tens, rest = divmod(number, 10)
    return [_TENS.split()[tens - 2]] + (spell(rest) if rest else [])


def number_pairs(count=12000):
    """English numbers and their digits, all different: "two thousand six" is "2 0 0 6"."""
    draw = random.Random(0)
    numbers = set()
    while len(numbers) < count:
        numbers.add(draw.randrange(10 ** draw.randint(2, 6)))
    return [(spell(number), list(str(number))) for number in sorted(numbers)]


def read_sentences(path):
    """Each line's words. Blank lines are kept, since line n of one file pairs with the other's."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 (byte {error.start}): save it as UTF-8") from None
    if "\0" in text:
        raise ValueError(f"{path} holds NUL bytes, as UTF-16 does: save it as UTF-8")
    sentences = [line.split() for line in text.split("\n")]
    for number, words in enumerate(sentences, 1):
        if len(words) > MAX_WORDS:
            raise ValueError(f"{path}:{number} has {len(words)} words; the limit is {MAX_WORDS}")
    return sentences


def read_pairs(source_path, target_path):
    """Pair the sentences of two files. Blank lines are skipped, unless one may be a gap."""
    sides = read_sentences(source_path), read_sentences(target_path)
    sources, targets = ([words for words in side if words] for side in sides)
    if (
        sources
        and len(sources) == len(targets)
        and any(all(side[: len(sources)]) for side in sides)
    ):
        return list(zip(sources, targets, strict=True))
    pairs = []
    for number, (source, target) in enumerate(zip_longest(*sides, fillvalue=[]), 1):
        if source and target:
            pairs.append((source, target))
        elif source or target:
            full, blank = (source_path, target_path) if source else (target_path, source_path)
            raise ValueError(
                f"line {number} of {full} has words, but that of {blank} is blank or missing: "
                "each line of one file must translate the same line of the other"
            )
    if not pairs:
        raise ValueError(f"{source_path} and {target_path} hold no sentence")
    return pairs


class Vocabulary:
    """Numbers the words. The first three ids are START, END and UNKNOWN."""

    def __init__(self, words):
        self.words = words
        self._ids = {word: index for index, word in enumerate(words, UNKNOWN + 1)}

    @classmethod
    def of(cls, sentences, size):
        counts = Counter(word for sentence in sentences for word in sentence)
        return cls([word for word, _ in counts.most_common(size)])

    def __len__(self):
        return UNKNOWN + 1 + len(self.words)

    def encode(self, sentence):
        return [self._ids.get(word, UNKNOWN) for word in sentence]

    def decode(self, ids):
        return [
            self.words[index - UNKNOWN - 1] if index > UNKNOWN else "<unk>"
            for index in ids
            if index not in (START, END)
        ]
