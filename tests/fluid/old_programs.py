"""Runs the programs of tests/data/programs with only their import changed."""

import contextlib
import io
import json
import sys
from pathlib import Path
from types import ModuleType

import pytest

FOLDER = Path(__file__).parents[1] / "data/programs"


def load(name, run_as=None):
    path, module = FOLDER / f"{name}.py", ModuleType(run_as or name)
    source = path.read_text().replace("paddle.fluid", "paddle_beam.fluid")
    if "from common import" in source:
        sys.modules["common"] = load("common")
    try:
        exec(compile(source, path, "exec"), vars(module))
    finally:
        sys.modules.pop("common", None)
    return module


def printed_by(function):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function()
    return json.loads(output.getvalue())


def recorded(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def assert_same(found, expected, where="result"):
    """Floats within 1e-4, and all else exactly."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), where
        for key in expected:
            assert_same(found[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=1e-4, rel=1e-6), where
    else:
        assert found == expected, where
