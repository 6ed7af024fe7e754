"""Gradients of a loss."""

from collections.abc import Iterable
from typing import Any

from paddle.autograd import ir_backward
from paddle.pir import Value

from paddle_beam.fluid._layer import training_only
from paddle_beam.fluid._lod import Lod
from paddle_beam.fluid._variable import Variable

__all__ = ["append_backward"]


def append_backward(
    loss: Value,
    parameter_list: Iterable[Any] | None = None,
    no_grad_set: Iterable[Any] | None = None,
) -> list[tuple[Variable, Variable]]:
    program = loss.block.program
    parameters = [p for p in parameter_list or program.all_parameters() if not p.stop_gradient]
    with training_only():
        pairs = ir_backward.append_backward(loss, parameters, no_grad_set)
    return [(p, Variable(g, f"{p.name}@GRAD", Lod())) for p, g in pairs if g is not None]
