"""The parts of fluid's C++ module that scripts used directly."""

from itertools import pairwise
from typing import Any

import paddle
from paddle import CPUPlace, CUDAPinnedPlace, CUDAPlace, is_compiled_with_cuda

from paddle_beam.fluid import _pir
from paddle_beam.fluid._dtypes import as_dtype

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "EOFException",
    "EnforceNotMet",
    "LoDTensor",
    "Scope",
    "VarDesc",
    "get_cuda_device_count",
    "is_compiled_with_cuda",
]

EnforceNotMet = _pir.EnforceNotMet
EOFException = _pir.EOFException
LoDTensor = _pir.DenseTensor
Scope = _pir.Scope
get_cuda_device_count = paddle.device.cuda.device_count


class VarDesc:
    class VarType:
        """Each data type here compares equal to the `dtype` of a variable."""

        BOOL = as_dtype("bool")
        UINT8 = as_dtype("uint8")
        INT8 = as_dtype("int8")
        INT16 = as_dtype("int16")
        INT32 = as_dtype("int32")
        INT64 = as_dtype("int64")
        FP16 = as_dtype("float16")
        FP32 = as_dtype("float32")
        FP64 = as_dtype("float64")
        LOD_TENSOR = _pir.VarDesc.VarType.DENSE_TENSOR
        LOD_TENSOR_ARRAY = _pir.VarDesc.VarType.DENSE_TENSOR_ARRAY


def _recursive_sequence_lengths(tensor: Any) -> list[list[int]]:
    return [[end - start for start, end in pairwise(level)] for level in tensor.lod()]


def _has_valid_recursive_sequence_lengths(tensor: Any) -> bool:
    lod = tensor.lod()
    totals = [*(len(level) - 1 for level in lod[1:]), *tensor.shape()[:1]]
    return all(level[-1] == total for level, total in zip(lod, totals, strict=False))


# Scopes and fetches give Paddle's own class, which has lost these two.
LoDTensor.recursive_sequence_lengths = _recursive_sequence_lengths
LoDTensor.has_valid_recursive_sequence_lengths = _has_valid_recursive_sequence_lengths
