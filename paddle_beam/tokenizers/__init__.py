"""PaddleNLP's tokenizer interface, in plain Python."""

from .base import PretrainedTokenizer
from .deberta import DebertaTokenizer

__all__ = ["DebertaTokenizer", "PretrainedTokenizer"]
