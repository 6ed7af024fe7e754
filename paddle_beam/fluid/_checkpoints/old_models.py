"""The `__model__` of Paddle 1.x. Only `paddle.inference` still runs one, so it does the work."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from paddle import inference
from paddle.base.proto.framework_pb2 import ProgramDesc, VarType

from paddle_beam.fluid._checkpoints import folder
from paddle_beam.fluid._checkpoints.tensors import DTYPES
from paddle_beam.fluid._checkpoints.variables import read_values, set_values, write_combined
from paddle_beam.fluid._dtypes import dtype_name
from paddle_beam.fluid.core import LoDTensor
from paddle_beam.fluid.framework import Program, Variable, program_guard
from paddle_beam.fluid.layers.variables import data

_OTHER_ROUTE = (
    "Build the network with its Python code, and give this folder to fluid.io.load_params"
)
# Words in the names of operators that call Python, or reach files or other machines.
_OUTWARD = {"py", "pylayer", "save", "load", "file", "send", "recv", "serv", "nccl", "comm"}


def load_old_model(
    saved: folder.Folder, path: Path, params_filename: str | None, executor: Any
) -> list[Any]:
    """Return a program that only declares the model's variables, and that `Executor.run` runs."""
    content = path.read_bytes()
    block = _parse(content, path).blocks[0]
    described = {variable.name: variable for variable in block.vars}
    program = Program()
    try:
        with program_guard(program, Program()):
            feeds = [_declare(described[name], program) for name in _ends(block, "feed")]
            outputs = [_declare(described[name], program) for name in _ends(block, "fetch")]
            stored = [
                _declare(variable, program)
                for variable in block.vars
                if variable.persistable and variable.type.type == VarType.DENSE_TENSOR
            ]
    except LookupError as error:
        raise ValueError(f"the program in {path} is damaged, near {error}") from None
    arrays = read_values(saved, stored, params_filename)
    write_combined(weights := io.BytesIO(), arrays)

    config = inference.Config()
    config.set_model_buffer(content, len(content), weights.getvalue(), weights.tell())
    config.disable_glog_info()
    # Run the operators as they were saved.
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    try:
        predictor = inference.create_predictor(config)
    except (RuntimeError, ValueError, IndexError) as error:
        raise ValueError(f"this Paddle cannot run {path}. {_OTHER_ROUTE}. ({error})") from error
    set_values(arrays, executor)
    program._run_in = _Runner(predictor, feeds)
    return [program, [feed.name for feed in feeds], outputs]


def _parse(content: bytes, path: Path) -> Any:
    try:
        program = ProgramDesc.FromString(content)
    except DecodeError:
        program = ProgramDesc()
    if not (program.IsInitialized() and program.blocks and _ends(program.blocks[0], "fetch")):
        raise ValueError(f"{path} is cut off or damaged, or is not an inference model")
    for kind in {op.type for block in program.blocks for op in block.ops}:
        if _OUTWARD.intersection(str(kind).split("_")):
            raise ValueError(f"{path} has a {kind} operator, which is never run. {_OTHER_ROUTE}")
    return program


def _ends(block: Any, kind: str) -> list[str]:
    """The names that the "feed" or the "fetch" operators stand for, in order."""
    names = {
        attribute.i: name
        for op in block.ops
        if op.type == kind
        for attribute in op.attrs
        if attribute.name == "col"
        for slot in (op.outputs if kind == "feed" else op.inputs)
        for name in slot.arguments
    }
    return [names[column] for column in sorted(names)]


def _declare(variable: Any, program: Program) -> Variable:
    tensor = variable.type.dense_tensor
    shape, dtype = list(tensor.tensor.dims), DTYPES[tensor.tensor.data_type]
    if variable.persistable:
        return program.global_block().create_var(variable.name, shape, dtype, persistable=True)
    return data(variable.name, shape, False, dtype, tensor.legacy_lod_level)


class _Runner:
    def __init__(self, predictor: Any, feeds: list[Variable]) -> None:
        self._predictor = predictor
        self._feeds = [(feed.name, dtype_name(feed.dtype), feed.lod_level) for feed in feeds]

    def __call__(
        self, executor: Any, feed: Mapping[str, Any], targets: list[Any], scope: Any, as_numpy: bool
    ) -> list[Any]:
        names = [target if isinstance(target, str) else target.name for target in targets]
        outputs = self._predictor.get_output_names()
        if others := [name for name in names if name not in outputs]:
            raise ValueError(f"a 1.x model gives only {outputs}, not {others}. {_OTHER_ROUTE}")
        for name, dtype, lod_level in self._feeds:
            if name not in feed:
                raise ValueError(f"the program needs {name!r} in its feed, which has {list(feed)}")
            has_lod = isinstance(feed[name], LoDTensor)
            lod = feed[name].lod() if has_lod else []
            # The old kernels trust their offsets.
            if len(lod) < lod_level or (
                lod and not feed[name].has_valid_recursive_sequence_lengths()
            ):
                raise ValueError(f"{name!r} needs {lod_level} levels of LoD that fit it, got {lod}")
            handle = self._predictor.get_input_handle(name)
            handle.copy_from_cpu(np.array(feed[name]).astype(dtype, order="C", casting="same_kind"))
            handle.set_lod(lod)
        self._predictor.run()

        results = []
        for handle in map(self._predictor.get_output_handle, names):
            results.append(tensor := LoDTensor())
            tensor.set(handle.copy_to_cpu(), executor.place)
            tensor.set_lod(handle.lod())
        return [np.array(result) for result in results] if as_numpy else results
