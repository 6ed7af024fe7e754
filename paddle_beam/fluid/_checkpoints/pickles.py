"""The `.pdparams` and `.pdopt` files of `fluid.save`: a pickled dict of arrays.

Reading one calls nothing that the file names. The few names that such a dict needs map to
stand-ins here, since even NumPy's own unpickling can be made to read arbitrary memory.
"""

import io
import pickle
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

_NUMBER_TYPES = ("b1", "i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8")
_PADDLE_2_NAME_TABLE = "StructuredToParameterName@@"


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        if code not in _NUMBER_TYPES:
            raise ValueError("it holds an array that is not of numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    array: np.ndarray

    def __init__(self, *placeholders: Any) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, is_fortran, data = state
        numbers = np.frombuffer(_to_bytes(data), dtype.dtype)
        self.array = numbers.reshape(shape, order="F" if is_fortran else "C")


def _to_bytes(data: str | bytes = b"", encoding: str = "latin1") -> bytes:
    return data.encode("latin1") if isinstance(data, str) else data


_STAND_INS = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy._core.multiarray._reconstruct": _Array,
    "_codecs.encode": _to_bytes,
    "__builtin__.bytes": _to_bytes,
    "collections.OrderedDict": OrderedDict,
}


# The unpickler written in C, and BYTEARRAY8 in this one, allocate whatever size the file states.
class _Unpickler(pickle._Unpickler):
    dispatch = pickle._Unpickler.dispatch.copy()
    del dispatch[pickle.BYTEARRAY8[0]]

    def find_class(self, module: str, name: str) -> Any:
        stand_in: Any = _STAND_INS.get(f"{module}.{name}")
        if stand_in is None:
            raise ValueError(f"it would run {module}.{name}, and only arrays are loaded")
        # A fresh function, so that the file cannot set attributes on what other loads share.
        return lambda *arguments: stand_in(*arguments)


def read_arrays(content: bytes) -> dict[str, np.ndarray]:
    """Unpickle a dict of arrays. Anything else raises `ValueError`."""
    try:
        saved = _Unpickler(io.BytesIO(content), encoding="latin1").load()
        saved.pop(_PADDLE_2_NAME_TABLE, None)
        return {name: value.array for name, value in saved.items()}
    except ValueError:
        raise
    except Exception as error:  # Pickle documents no bound on what a damaged file raises.
        raise ValueError("it is cut off or damaged, or is not a dict of arrays") from error


def write_arrays(file: BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    pickle.dump(dict(arrays), file, protocol=4)
