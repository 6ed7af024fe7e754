"""Turns words and probabilities into short, safe text for the picture."""

import math
import unicodedata
from html import escape
from typing import Any

JOINERS = "\u200c\u200d"  # Invisible, but Persian, Indic scripts and emoji need them.
# Widths in ems of the characters that are far from average.
WIDTHS = {
    **dict.fromkeys(" ',./:;IJ\\ijl|·", 0.33),
    **dict.fromkeys("!()-[]frt", 0.41),
    **dict.fromkeys("#&+<=>^~w", 0.84),
    **dict.fromkeys("%@MWm…—æœжмфшщыю", 1.0),
    **dict.fromkeys("ÆŒЖШЩЮ", 1.1),
}


def printable(word: Any) -> str:
    """Control characters become escapes: XML forbids some, and the rest would be invisible."""
    return "".join(c if c.isprintable() or c in JOINERS else ascii(c)[1:-1] for c in str(word))


def markup(word: Any) -> str:
    return escape(printable(word))


def text_width(text: str, size: float) -> float:
    """An estimate in pixels, since SVG cannot fit a box to its text. It allows for DejaVu Sans,
    which is wider than Helvetica and Arial and stands in for them on many Linux machines."""
    return size * sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if character in WIDTHS:
        return WIDTHS[character]
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.1
    return 0.76 if character.isupper() or not character.isascii() else 0.63


def shortened(text: str, size: float, width: float) -> str:
    """The text, cut with an ellipsis if it is wider than `width` pixels."""
    used = 0.0
    for position, character in enumerate(text):
        used += text_width(character, size)
        if used > width:
            return text[: position - 1] + "…"
    return text


def word_label(word: Any) -> str:
    """A leading or trailing space shows as a dot, since ' the' and 'the' are different tokens."""
    text = printable(word)
    text = text.lstrip(" ").rjust(len(text), "·")
    return text.rstrip(" ").ljust(len(text), "·") or '""'


def probability_label(log_prob: float) -> str:
    """A percentage, or a power of ten worked out from the logarithm, which cannot underflow."""
    if log_prob == -math.inf:
        return "0%"
    if math.log(1e-4) <= log_prob <= math.log(9):
        percent = 100 * math.exp(log_prob)
        return f"{percent:.3g}%" if percent >= 1 else f"{percent:.2g}%"
    if not abs(log_prob) < 1e6:
        return f"exp({log_prob:.2g})"
    exponent, fraction = divmod(log_prob / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.1e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"
