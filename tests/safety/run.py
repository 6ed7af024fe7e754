"""Makes seeded bad calls through Paddle, each family of them in a child process.

As a program it is the long run, and prints a table of the calls.
"""

import argparse
import multiprocessing
import random
import resource
import signal
import warnings
from importlib import import_module

# The calls of the quick run, for each family.
CALLS = {
    "operator_calls.beam_search": 600,
    "operator_calls.beam_search_decode": 200,
    "operator_calls.set_lod": 300,
    "operator_calls.start_beams": 100,
    "operator_calls.generate": 200,
    "operator_calls.t5": 150,
    "layer_calls.fluid_layers": 600,
}
SECONDS_FOR_A_CALL = 60
MOST_BYTES = 8 << 30

# Paddle is imported once, and each child is forked before it has started a thread.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["paddle"])


class Fault(Exception):
    """A crash, a hang or a wrong answer."""


def run(family, seeds):
    """Returns how many of the calls got an answer, and not an error."""
    seed, answered = processes.RawValue("q"), processes.RawValue("q")
    child = processes.Process(target=_make_calls, args=(family, seeds, seed, answered))
    child.start()
    child.join()
    if child.exitcode != 0:
        raise Fault(f"{family} ended with the status {child.exitcode} at seed {seed.value}")
    return answered.value


def _make_calls(family, seeds, seed, answered):
    module, name = family.split(".")
    call = getattr(import_module(f"tests.safety.{module}"), name)
    import_module("paddle_beam").load_operators()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("ignore")
    for seed.value in seeds:
        signal.alarm(SECONDS_FOR_A_CALL)
        answered.value += call(random.Random(seed.value))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8, help="each is as long as the quick run")
    rounds = parser.parse_args().rounds
    print("| Function | Calls | Refused |\n|---|--:|--:|")
    for family, size in CALLS.items():
        calls = size * rounds
        refused = calls - run(family, range(size, size + calls))
        print(f"| {family.split('.')[1]} | {calls:,} | {refused:,} |", flush=True)


if __name__ == "__main__":
    main()
