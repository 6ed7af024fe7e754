"""The most probable sentence under a plain Python function, and a picture of any search."""

from paddle_beam.sentences.nbest import NBest
from paddle_beam.sentences.search import beamsearch, exact_search
from paddle_beam.sentences.trace import Trace

__all__ = ["NBest", "Trace", "beamsearch", "exact_search"]
