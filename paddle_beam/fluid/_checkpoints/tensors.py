"""Fluid's tensor file. A combined file is several of these in a row, sorted by name.

    uint32 0 | uint64 levels | for each level: uint64 bytes, offsets
    uint32 0 | int32 bytes | a TensorDesc message (dtype and shape) | the numbers

Paddle's own reader trusts the sizes in the file, and fills a cut-off tensor without a word.
"""

import math
import os
import struct
from typing import BinaryIO

import numpy as np
from google.protobuf.message import DecodeError

from paddle_beam.fluid import _pir

_DTYPES = {
    _pir.VarTypeDesc.BOOL: "bool",
    _pir.VarTypeDesc.INT8: "int8",
    _pir.VarTypeDesc.UINT8: "uint8",
    _pir.VarTypeDesc.INT16: "int16",
    _pir.VarTypeDesc.INT32: "int32",
    _pir.VarTypeDesc.INT64: "int64",
    _pir.VarTypeDesc.FP16: "float16",
    _pir.VarTypeDesc.FP32: "float32",
    _pir.VarTypeDesc.FP64: "float64",
}
_DTYPE_CODES = {name: code for code, name in _DTYPES.items()}
_MAX_RANK = _MAX_LOD_LEVELS = 9


def write_tensor(file: BinaryIO, array: np.ndarray) -> None:
    description = _pir.VarTypeDesc.TensorDesc(
        data_type=_DTYPE_CODES[array.dtype.name], dims=array.shape
    )
    file.write(struct.pack("<IQIi", 0, 0, 0, description.ByteSize()))
    file.write(description.SerializeToString())
    file.write(np.ascontiguousarray(array).data)


def bytes_left(file: BinaryIO) -> int:
    position = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(position)
    return end - position


def read_tensor(file: BinaryIO) -> np.ndarray:
    """Read the next tensor, leaving out its LoD. A damaged one raises `ValueError`."""
    version, levels = struct.unpack("<IQ", _read(file, 12))
    _expect(version == 0 and levels <= _MAX_LOD_LEVELS)
    for _ in range(levels):
        _read(file, *struct.unpack("<Q", _read(file, 8)))
    version, description_size = struct.unpack("<Ii", _read(file, 8))
    _expect(version == 0 and description_size > 0)
    try:
        description = _pir.VarTypeDesc.TensorDesc.FromString(_read(file, description_size))
    except DecodeError:
        description = _pir.VarTypeDesc.TensorDesc()
    shape = list(description.dims)
    _expect(description.IsInitialized() and description.data_type in _DTYPES)
    _expect(len(shape) <= _MAX_RANK and all(length >= 0 for length in shape))
    dtype = np.dtype(_DTYPES[description.data_type])
    return np.frombuffer(_read(file, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def _read(file: BinaryIO, size: int) -> bytes:
    if size > (left := bytes_left(file)):
        raise ValueError(f"the file is cut off: {size} more bytes are needed, and {left} are left")
    return file.read(size)


def _expect(condition: bool) -> None:
    if not condition:
        raise ValueError("the file is damaged, or is not a tensor that fluid saved")
