"""The ways in which old code names a data type."""

from typing import Any

import numpy as np

from paddle_beam.fluid import _pir

_NAMES = {
    "BOOL": "bool",
    "UINT8": "uint8",
    "INT8": "int8",
    "INT16": "int16",
    "INT32": "int32",
    "INT64": "int64",
    "FP16": "float16",
    "FP32": "float32",
    "FP64": "float64",
}
_BY_CODE = {code: getattr(_pir.DataType, name.upper()) for code, name in _NAMES.items()}
_BY_NAME = {name: _BY_CODE[code] for code, name in _NAMES.items()}
FLOATS = (_BY_CODE["FP16"], _BY_CODE["FP32"], _BY_CODE["FP64"])


def as_dtype(dtype: Any) -> Any:
    """Paddle's type for a string, a numpy type or a `VarType`."""
    if isinstance(dtype, _pir.DataType):
        return dtype
    if isinstance(dtype, _pir.VarDesc.VarType) and dtype.name in _BY_CODE:
        return _BY_CODE[dtype.name]
    try:
        return _BY_NAME[np.dtype(dtype).name]
    except (KeyError, TypeError):
        raise TypeError(f"dtype must be one of {', '.join(_BY_NAME)}, got {dtype!r}") from None


def dtype_name(dtype: Any) -> str:
    return as_dtype(dtype).name.lower()
