"""Reads what was recorded from fluid 1.8.5. Needs NumPy alone."""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np


@cache
def cases(name):
    with gzip.open(Path(__file__).parent / "data" / "fluid" / f"{name}.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines]


def array(tensor):
    if "data" in tensor:
        return np.array(tensor["data"], tensor["dtype"]).reshape(tensor["shape"])
    levels = tensor["levels"]
    draws = np.random.RandomState(tensor["seed"]).randint(1, levels + 1, tensor["shape"])
    return (draws / levels).astype(tensor["dtype"])


def all_steps():
    """The single steps, then every step of every search in the same form."""
    yield from cases("steps")
    for search in cases("searches"):
        pre_ids, pre_scores = search["init_ids"], search["init_scores"]
        for step in search["steps"]:
            inputs = {"pre_ids": pre_ids, "pre_scores": pre_scores}
            inputs |= {"ids": step["ids"], "scores": step["scores"]}
            yield {
                "kind": search["kind"],
                "attrs": search["attrs"],
                "inputs": inputs,
                "outputs": step,
            }
            pre_ids, pre_scores = step["selected_ids"], step["selected_scores"]
