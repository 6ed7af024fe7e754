"""Sound inputs, the ways in which a user can spoil them, and running a function on the result."""

from dataclasses import replace
from functools import partial

import numpy as np
import paddle

import paddle_beam
from tests.ops.runners import Data

DTYPES = ["bool", "int8", "int32", "int64", "float16", "float32", "float64", "complex64"]
WILD_NUMBERS = [0, -1, -2, 7, 2**31, 2**40, 2**62, 2**63 - 1, 2**63, -(2**63), 1.5, None, "2"]


def offsets(random, sequences, end):
    return [0, *sorted(random.randint(0, end) for _ in range(sequences - 1)), end]


def sound_lod(random, rows, levels):
    lod = []
    for _ in range(levels):
        lod.insert(0, offsets(random, random.randint(1, 3), len(lod[0]) - 1 if lod else rows))
    return lod


def values(random, shape, dtype="float32"):
    """Small whole numbers, so that there are ties and every type holds them."""
    return np.random.default_rng(random.getrandbits(32)).integers(0, 5, shape).astype(dtype)


def maybe_wild(random, number):
    return random.choice(WILD_NUMBERS) if random.random() < 0.1 else number


def maybe_spoilt(random, data, chance=0.2):
    while random.random() < chance:
        array = data.values
        shape = list(array.shape)
        match random.choice(["dtype", "size", "size", "rank", "scalar", "lod", "lod", "values"]):
            case "dtype":
                array = array.real.astype(random.choice(DTYPES))
            case "size" if shape:
                shape[random.randrange(len(shape))] = random.choice([0, 0, 1, 2, 9])
                array = np.resize(array, shape)
            case "rank":
                array = random.choice([array.ravel(), array[None], array[..., None], array.T])
            case "scalar":
                array = np.resize(array, ())
            case "lod":
                rows = random.choice([*shape[:1], 0, 3, 1000])
                data = replace(data, lod=sound_lod(random, rows, random.randint(0, 3)))
            case "values" if array.size and array.dtype in ("int64", "float32"):
                wild = [-1, 99, 2**62, -(2**63)] if array.dtype == "int64" else [np.nan, -np.inf]
                array = array.copy()
                array.flat[random.randrange(array.size)] = random.choice(wild)
        data = replace(data, values=array)
    return data


def dense(data, tensor=None):
    """Paddle checks a LoD when it is set, but not when the rows change under it."""
    tensor = paddle.base.core.DenseTensor() if tensor is None else tensor
    if data.lod:
        tensor.set(np.zeros(data.lod[-1][-1], "bool"), paddle.CPUPlace())
        tensor.set_lod(data.lod)
    tensor.set(data.values.copy(), paddle.CPUPlace())
    assert tensor.lod() == data.lod
    return tensor


def eager_tensor(random, data):
    """Without a LoD it is often a view, whose memory holds its values in another order."""
    array = data.values
    if data.lod or array.size == 0 or array.ndim == 0:
        tensor = paddle.to_tensor(array)
        if data.lod:
            dense(data, tensor.get_tensor())
        return tensor
    match random.choice(["plain", "transposed", "stepped", "offset"]):
        case "transposed":
            return paddle.to_tensor(array.T.copy()).transpose(list(range(array.ndim))[::-1])
        case "stepped":
            return paddle.to_tensor(array.repeat(2, axis=0))[::2]
        case "offset":
            return paddle.to_tensor(np.concatenate([np.ones_like(array), array]))[len(array) :]
    return paddle.to_tensor(array)


def stranger(random):
    """Something that is passed by mistake where a tensor should be."""
    with paddle.base.dygraph.guard():
        eager = paddle.ones([4, 2])
        strangers = [None, np.ones([4, 2]), 1.5, [], eager.to_sparse_coo(2)]
    if not paddle.in_dynamic_mode():
        strangers += [eager, paddle.tensor.create_array("float32", [paddle.ones([4, 2])])]
    return random.choice(strangers)


def _with_a_stranger(random, function, *tensors):
    """No answer comes back, since None may be a fair argument and what is right is not known."""
    place = random.randrange(len(tensors))
    function(*tensors[:place], stranger(random), *tensors[place + 1 :])
    return []


def run(random, function, inputs):
    """Eagerly or as a program, by chance. Returns None if the call raises."""
    paddle.disable_static()
    is_eager = random.random() < 0.7
    tensors = [
        data and (eager_tensor(random, data) if is_eager else dense(data)) for data in inputs
    ]
    if random.random() < 0.1:
        function = partial(_with_a_stranger, random, function)
    try:
        outputs = function(*tensors) if is_eager else _run_static(function, inputs, tensors)
    except Exception:
        return None
    return [Data(np.array(tensor), paddle_beam.get_lod(tensor)) for tensor in outputs] or None


def _run_static(function, inputs, tensors):
    paddle.enable_static()
    given = {f"input_{index}": data for index, data in enumerate(inputs)}
    with paddle.static.program_guard(program := paddle.static.Program(), paddle.static.Program()):
        outputs = function(
            *(
                data and paddle.static.data(name, [None] * data.values.ndim, data.values.dtype)
                for name, data in given.items()
            )
        )
    feed = {name: tensor for name, tensor in zip(given, tensors, strict=True) if given[name]}
    executor, scope = paddle.static.Executor(paddle.CPUPlace()), paddle.static.Scope()
    return executor.run(program, feed, list(outputs), scope=scope, return_numpy=False)
