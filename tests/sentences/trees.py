"""Seeded probability trees, and slow, obvious searches to compare with."""

import math
import random
from fractions import Fraction


def random_tree(seed, depth=5, coarse=False):
    """A probabilities function. Coarse trees are full of ties, zeros and ones."""

    def next_words(prefix):
        rng = random.Random(f"{seed} {prefix}")
        if len(prefix) > depth:
            return [(1.0, "<end>")]
        words = rng.sample(["a", "b", "c", "d", "<end>"], rng.randint(1, 4))
        if coarse:
            return [(rng.choice([0.25, 0.5, 1.0] + [0.0] * i), w) for i, w in enumerate(words)]
        weights = [rng.random() * (0.1 if word == "<end>" else 1) for word in words]
        return [(weight / sum(weights), word) for weight, word in zip(weights, words, strict=True)]

    return next_words


def table(next_words_by_last_word):
    return lambda prefix: next_words_by_last_word.get(prefix[-1], [(1.0, "<end>")])


def long_sentence(words):
    """The best sentence is `words`. Every prefix also has worse children, listed first."""

    def next_words(prefix):
        if prefix[-1] == "wrong":
            return []
        position = len(prefix) - 1
        return [(0.2, "wrong"), (0.3, words[position] if position < len(words) else "<end>")]

    return next_words


def all_sentences(next_words, prefix=("<start>",), probability=Fraction(1)):
    """Every complete sentence, with its probability in exact arithmetic."""
    sentences = {}
    for p, word in next_words(list(prefix)):
        if word == "<end>":
            sentences[prefix] = probability * Fraction(p)
        else:
            sentences |= all_sentences(next_words, (*prefix, word), probability * Fraction(p))
    return sentences


def plain_beamsearch(next_words, beam_width):
    """Ends and words compete for the beam; every sentence seen is kept; no early stop."""
    beam, sentences = [(1.0, ["<start>"])], []
    while beam:
        step = [(q * p, [*prefix, word]) for q, prefix in beam for p, word in next_words(prefix)]
        sentences += [(p, prefix[:-1]) for p, prefix in step if prefix[-1] == "<end>"]
        step.sort(reverse=True)
        beam = [(p, prefix) for p, prefix in step[:beam_width] if prefix[-1] != "<end>"]
    probability, prefix = max(sentences, default=(math.nan, None))
    return prefix, probability
