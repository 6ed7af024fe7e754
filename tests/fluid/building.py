"""Short ways to build and run the programs of the tests."""

from contextlib import contextmanager

import numpy as np

from paddle_beam import fluid
from paddle_beam.fluid import layers

PLACE = fluid.CPUPlace()


def number(value, dtype="int64"):
    return layers.fill_constant([1], dtype, value)


@contextmanager
def repeat(times):
    step, limit = number(0), number(times)
    running = layers.less_than(step, limit)
    with layers.While(running).block():
        yield step
        layers.less_than(layers.increment(step), limit, cond=running)


def started():
    executor = fluid.Executor(PLACE)
    executor.run(fluid.default_startup_program())
    return executor


def run(*targets, **feed):
    return started().run(feed=feed, fetch_list=list(targets))


def stored(name):
    return np.array(fluid.global_scope().find_var(name).get_tensor())


def store(name, values):
    fluid.global_scope().find_var(name).get_tensor().set(values, PLACE)
