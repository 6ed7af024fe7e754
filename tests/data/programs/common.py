"""What the programs without initializers of their own have in common."""

import json
import zlib

import numpy as np
import paddle.fluid as fluid

PLACE = fluid.CPUPlace()
START, END = 0, 1


def noise(name, shape, scale=1.0):
    random = np.random.RandomState(zlib.crc32(name.encode()))
    return random.uniform(-scale, scale, shape).astype("float32")


def started(main=None, startup=None, scale=1.0):
    """An executor. Each weight is drawn from its name, so a wrong name gives a wrong result."""
    exe = fluid.Executor(PLACE)
    exe.run(startup or fluid.default_startup_program())
    for parameter in (main or fluid.default_main_program()).global_block().all_parameters():
        if parameter.trainable:
            tensor = fluid.global_scope().find_var(parameter.name).get_tensor()
            tensor.set(noise(parameter.name, np.array(tensor).shape, scale), PLACE)
    return exe


def sequences(rows, dtype="int64"):
    values = np.concatenate([np.array(row, dtype).reshape(len(row), -1) for row in rows])
    return fluid.create_lod_tensor(values, [[len(row) for row in rows]], PLACE)


def one_each(count, value, dtype, shape=(1,)):
    tensor = fluid.core.LoDTensor()
    tensor.set(np.full((count,) + shape, value, dtype), PLACE)
    tensor.set_lod([list(range(count + 1))] * 2)
    return tensor


def plain(item):
    if isinstance(item, fluid.LoDTensor):
        return dict(plain(np.array(item)), lod=item.lod())
    if isinstance(item, np.ndarray):
        return {"dtype": item.dtype.name, "shape": item.shape, "values": item.ravel().tolist()}
    return item.item() if isinstance(item, np.generic) else list(item)


def report(**results):
    print(json.dumps(results, default=plain))
