"""Each reader, on files damaged at random. PADDLE_BEAM_FUZZ_CASES sets how many."""

import contextlib
import io
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import paddle_beam.fluid as fluid
from paddle_beam.fluid._checkpoints import pickles, tensors
from tests.fluid.training_cases import start

OLD = Path(__file__).parents[1] / "data/training"
CASES = int(os.environ.get("PADDLE_BEAM_FUZZ_CASES", 3000))
TENSOR = (OLD / "folder/fc_0.w_0").read_bytes()
ONE_LEVEL = np.array([1, 16, 0, 3], "<u8").tobytes()
ARRAYS = {"a": np.arange(6).reshape(2, 3).T, "b": np.zeros(0, "float32")}


def damaged(original, count):
    """Bytes changed, added, dropped, or copied from elsewhere in the file."""
    draw = random.Random(0)
    for _ in range(count):
        content = bytearray(original)
        for _ in range(draw.randint(1, 3)):
            at, source = draw.choices(range(len(content)), k=2)
            size = draw.choice([1, 1, 4, 8])
            copied = content[source : source + size]
            noise = draw.choice([draw.randbytes(size), b"\xff" * size, b"\x7f" * size, copied, b""])
            content[at : at + draw.choice([0, size])] = noise
        yield bytes(content)


def read_tensor(content):
    return {"": tensors.read_tensor(io.BytesIO(content))}


READERS = {
    "tensor": (read_tensor, TENSOR),
    "tensor with LoD": (read_tensor, TENSOR[:4] + ONE_LEVEL + TENSOR[12:]),
    "fluid's pickle": (pickles.read_arrays, (OLD / "pickled/model.pdparams").read_bytes()),
    "our pickle": (pickles.read_arrays, pickle.dumps(ARRAYS, 4)),
}


@pytest.mark.filterwarnings("ignore:.*invalid .*escape")
@pytest.mark.parametrize(("read", "original"), READERS.values(), ids=READERS)
def test_a_reader_gives_arrays_or_a_value_error(read, original):
    assert read(original)
    for length in range(len(original)):
        with pytest.raises(ValueError):
            read(original[:length])
    loaded = 0
    for content in damaged(original, CASES):
        with contextlib.suppress(ValueError):
            assert sum(array.nbytes for array in read(content).values()) <= len(content)
            loaded += 1
    assert 0 < loaded < CASES


@pytest.mark.parametrize("name", ["__model__.json", "params"])
def test_an_inference_model_is_refused_or_still_runs(tmp_path, name):
    weight = fluid.ParamAttr("w", fluid.initializer.Constant(2.0))
    result = fluid.layers.fc(fluid.layers.data("x", [1]), 1, param_attr=weight)
    executor, refused = start(fluid), 0
    fluid.io.save_inference_model(tmp_path, "x", result, executor, params_filename="params")
    for content in damaged((tmp_path / name).read_bytes(), CASES // 10):
        (tmp_path / name).write_bytes(content)
        try:
            program, _, outputs = fluid.io.load_inference_model(tmp_path, executor, None, "params")
        except ValueError as error:
            assert name in str(error)
            refused += 1
            continue
        (found,) = executor.run(program, {"x": [[3.0]]}, outputs)
        # Fluid's tensor files have no checksum, so a changed number goes unseen.
        assert found.shape == (1, 1) and (name == "params" or found == 6)
    assert refused > CASES // 20


def one_buffer_many_arrays():
    class Array:
        def __reduce__(self):
            return reduction

    reduction = np.zeros(100_000, "uint8").__reduce__()
    return pickle.dumps({str(index): Array() for index in range(20_000)}, 4)


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("read", "make", "words"),
    [
        (read_tensor, lambda: TENSOR[:4] + ONE_LEVEL[:8] + b"\x7f" * 8, "cut off"),
        (read_tensor, lambda: TENSOR[:16] + b"\x08\0\0\0\x08\5\x10\xff\xff\xff\xff\x7f", "cut off"),
        (pickles.read_arrays, lambda: b"\x80\4\x8e" + b"\x7f" * 8 + b".", "bytes"),
        (pickles.read_arrays, one_buffer_many_arrays, "larger than the file"),
        # Keys that would take 2^100 steps to hash, and that would overflow the stack.
        (pickles.read_arrays, lambda: b"})" + b"q\0h\0\x86" * 100 + b"Ns.", "not a name"),
        (pickles.read_arrays, lambda: b"})" + b"\x85" * 300_000 + b"Ns.", "not a name"),
    ],
)
def test_absurd_sizes_are_refused(read, make, words):
    with pytest.raises(ValueError, match=words):
        read(make())
