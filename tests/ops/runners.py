"""Runs one function of tensors eagerly or as a static program, so that a test covers both."""

from dataclasses import dataclass, field

import numpy as np
import paddle

import paddle_beam
from tests import recorded


@dataclass
class Data:
    values: np.ndarray
    lod: list = field(default_factory=list)


def from_record(tensor):
    return tensor and Data(recorded.array(tensor), tensor["lod"])


def _tensor(data):
    """Sets the LoD unchecked, because some tests need a wrong one."""
    tensor = paddle_beam.make_lod_tensor(data.values, [])
    (tensor.get_tensor() if paddle.in_dynamic_mode() else tensor).set_lod(data.lod)
    return tensor


def _results(tensors):
    return [Data(np.array(tensor), paddle_beam.get_lod(tensor)) for tensor in tensors]


def run_eager(function, *inputs):
    paddle.disable_static()
    return _results(function(*(data and _tensor(data) for data in inputs)))


def run_static(function, *inputs):
    paddle.enable_static()
    program, variables, feed = paddle.static.Program(), [], {}
    with paddle.static.program_guard(program, paddle.static.Program()):
        for index, data in enumerate(inputs):
            if data is None:
                variables.append(None)
                continue
            shape = [None] * data.values.ndim
            variables.append(paddle.static.data(f"input_{index}", shape, data.values.dtype))
            feed[f"input_{index}"] = _tensor(data)
        outputs = list(function(*variables))
    executor = paddle.static.Executor(paddle.CPUPlace())
    scope = paddle.static.Scope()
    return _results(executor.run(program, feed, outputs, scope=scope, return_numpy=False))


def as_array(steps):
    """A tensor array in a static program, and a list in eager mode."""
    return paddle.tensor.create_array(steps[0].dtype, list(steps))
