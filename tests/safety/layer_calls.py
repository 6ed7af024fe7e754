"""fluid's layers that have operators of their own, fed spoilt input, forwards and backwards."""

import numpy as np
import paddle

from paddle_beam import fluid
from paddle_beam.fluid import layers
from tests.ops.runners import Data
from tests.safety.inputs import dense, maybe_spoilt, maybe_wild, offsets, stranger, values

ROWS, SEQUENCES, WIDTH = 5, 3, 12


def dynamic_rnn(x, first, number):
    rnn = layers.DynamicRNN()
    with rnn.block():
        step, memory = rnn.step_input(x, number(0)), rnn.memory(init=first, need_reorder=True)
        total = step + memory + rnn.static_input(first)
        rnn.update_memory(memory, total)
        rnn.output(total)
    return rnn()


def static_rnn(x, y, number):
    rnn = layers.StaticRNN()
    with rnn.step():
        step, memory = rnn.step_input(x), rnn.memory(init=y)
        rnn.update_memory(memory, total := step + memory)
        rnn.step_output(total)
    return rnn()


def through_array(x, index, number):
    array = layers.array_write(x, layers.zeros([1], "int64"))
    return layers.array_read(array, index)


def through_python(x, _, number):
    out = fluid.default_main_program().current_block().create_var(dtype=x.dtype, shape=x.shape)
    layers.py_func(np.array, x, out)
    return out


# The kinds of the two inputs, and a function of them. `number` may spoil its argument.
CALLS = [
    ("sequences", "offsets", lambda x, y, number: layers.lod_reset(x, y)),
    ("sequences", "offsets", lambda x, y, number: layers.lod_append(x, y)),
    ("sequences", "sequences", lambda x, y, number: layers.concat([x, y])),
    ("sequences", "sequences", lambda x, y, number: layers.reshape(x, [number(-1), number(6)])),
    ("sequences", "sequences", lambda x, y, number: layers.sequence_concat([x, y])),
    ("sequences", "sequences", lambda x, y, number: layers.sequence_expand(x, y, number(0))),
    ("states", "sequences", lambda x, y, number: layers.sequence_expand_as(x, y)),
    ("sequences", "one", lambda x, y, number: layers.sequence_pad(x, y, number(6))[0]),
    ("states", "lengths", lambda x, y, number: layers.sequence_unpad(x, y)),
    ("sequences", "one", lambda x, y, number: layers.sequence_pool(x, "max")),
    ("sequences", "one", lambda x, y, number: layers.sequence_pool(x, "sqrt")),
    ("sequences", "one", lambda x, y, number: layers.sequence_reshape(x, number(4))),
    ("sequences", "one", lambda x, y, number: layers.sequence_reverse(x)),
    ("column", "one", lambda x, y, number: layers.sequence_softmax(x)),
    ("sequences", "one", lambda x, y, number: layers.topk(x, number(2))[0]),
    ("sequences", "count", lambda x, y, number: layers.topk(x, y)[0]),
    ("sequences", "thirds", lambda x, y, number: layers.dynamic_gru(x, number(4), h_0=y)),
    ("states", "thirds", lambda x, y, number: layers.gru_unit(x, y, number(WIDTH))[0]),
    ("sequences", "quarters", lambda x, y, number: layers.dynamic_lstm(x, number(WIDTH), y, y)[0]),
    ("sequences", "states", dynamic_rnn),
    ("steps", "states", static_rnn),
    ("sequences", "index", through_array),
    ("states", "one", through_python),
]


def sound_input(random, kind):
    shapes = {
        "sequences": [ROWS, WIDTH],
        "column": [ROWS, 1],
        "states": [SEQUENCES, WIDTH],
        "thirds": [SEQUENCES, WIDTH // 3],
        "quarters": [SEQUENCES, WIDTH // 4],
        "steps": [2, SEQUENCES, WIDTH],
        "one": [1],
    }
    cuts = offsets(random, SEQUENCES, ROWS)
    if kind in shapes:
        return Data(values(random, shapes[kind]), [cuts] if shapes[kind][0] == ROWS else [])
    return Data(
        np.array({"offsets": cuts, "lengths": np.diff(cuts), "index": [0], "count": [2]}[kind])
    )


def fluid_layers(random):
    *kinds, layer = random.choice(CALLS)
    sound = {name: sound_input(random, kind) for name, kind in zip("xy", kinds, strict=True)}
    given = {name: maybe_spoilt(random, data, 0.4) for name, data in sound.items()}

    def declared(name):
        """As what is fed, or as what should have been."""
        if random.random() < 0.05:
            return stranger(random)
        data = random.choice([given, given, sound])[name]
        shape = [-1, *data.values.shape[1:]][: data.values.ndim]
        variable = fluid.data(name, shape, data.values.dtype, len(data.lod))
        variable.stop_gradient = data.values.dtype.kind != "f"
        return variable

    paddle.enable_static()
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.scope_guard(fluid.Scope()):
        try:
            x = declared("x")
            fetches = [layer(x, declared("y"), lambda number: maybe_wild(random, number))]
            if random.random() < 0.5 and not fetches[0].stop_gradient:
                fetches += fluid.gradients(layers.reduce_sum(fetches[0]), x)
            executor = fluid.Executor(fluid.CPUPlace())
            executor.run(fluid.default_startup_program())
            feed = {name: dense(data) for name, data in given.items()}
            results = executor.run(feed=feed, fetch_list=fetches, return_numpy=False)
        except Exception:
            return False
    assert all(result.has_valid_recursive_sequence_lengths() for result in results)
    return True
