"""Compile the operators for the installed Paddle now, rather than on first use."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> int:
    from paddle_beam.native import load_operators
    from paddle_beam.native.cache import cached_library
    from paddle_beam.native.compiler import current_recipe

    load_operators()
    print(f"The operators are ready: {cached_library(current_recipe())}")
    return 0
