"""Fluid's layers."""

# ruff: noqa: F401, F403
from types import ModuleType

from paddle_beam.fluid.layers import utils
from paddle_beam.fluid.layers.learning_rate_scheduler import *
from paddle_beam.fluid.layers.variables import *

__all__ = sorted(
    name
    for name, item in globals().items()
    if not name.startswith("_") and not isinstance(item, ModuleType) and item is not ModuleType
)
