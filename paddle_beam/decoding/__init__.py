"""A whole beam search for any Paddle model."""

from paddle_beam.decoding.api import generate

__all__ = ["generate"]
