"""Runs programs on Paddle's interpreter, with fluid's way of feeding and fetching."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import paddle
from paddle.pir import Program, Value
from paddle.static import global_scope, scope_guard

from paddle_beam.fluid import _pir, _python_calls
from paddle_beam.fluid._dtypes import dtype_name
from paddle_beam.fluid._lod import unpacked_offsets
from paddle_beam.fluid._prepare import accept_feeds, copy_program, find, inputs_of
from paddle_beam.fluid._state import state_of
from paddle_beam.fluid._trimming import simplify
from paddle_beam.fluid._variable import Variable
from paddle_beam.fluid.core import LoDTensor

__all__ = ["Executor", "global_scope", "scope_guard"]

_PLANS_KEPT = 16


class Executor:
    """Runs programs on one place."""

    def __init__(self, place: Any = None) -> None:
        self.place = paddle.static.Executor(place).place
        self._plans: dict[tuple, _Plan] = {}

    def close(self) -> None:
        self._plans.clear()

    def run(
        self,
        program: Any = None,
        feed: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Any = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        return_merged: bool = True,
        use_prune: bool = False,
    ) -> list[Any]:
        """Run `program` and return `fetch_list`, which holds variables or their names.

        With `return_numpy=False` the results are `LoDTensor`s. Programs are always cached.
        """
        if use_prune or not return_merged:
            raise NotImplementedError(
                "use_prune and return_merged=False are not supported: "
                "run program.clone(for_test=True) on one place"
            )
        program = paddle.static.default_main_program() if program is None else program
        scope = global_scope() if scope is None else scope
        feed, targets = _one_feed(feed), _flat(fetch_list)
        if hasattr(program, "_run_in"):
            return program._run_in(self, feed, targets, scope, return_numpy)
        if not isinstance(program, Program):
            raise TypeError(f"program must be a Program, got {type(program).__name__}")
        if program._reader is not None:
            feed = {**_one_feed(program._reader()), **feed}

        # A plan holds its program and scope, so neither address can come to mean another.
        fetched = tuple(
            item.name
            if isinstance(item, Variable) and item._program is not program
            else item.hash()
            if isinstance(item, Value)
            else item
            for item in targets
        )
        key = (
            id(program),
            program.num_ops(),
            scope.raw_address(),
            tuple(feed),
            fetched,
            return_numpy,
        )
        plan = self._plans.pop(key, None) or _Plan(
            program, list(feed), targets, return_numpy, self.place, scope
        )
        results = plan.run(feed)
        # A startup program runs once, and its plan would only hold memory.
        if feed or targets:
            self._plans[key] = plan
        if len(self._plans) > _PLANS_KEPT:
            del self._plans[next(iter(self._plans))]
        return [np.array(result) for result in results] if return_numpy else results


def _one_feed(feed: Any) -> Mapping[str, Any]:
    if isinstance(feed, list | tuple) and len(feed) == 1:
        feed = feed[0]
    if feed is not None and not isinstance(feed, Mapping):
        raise TypeError(f"feed must be a dict from names to data, got {type(feed).__name__}")
    return feed or {}


def _flat(targets: Any) -> list[Any]:
    if isinstance(targets, list | tuple):
        return [item for target in targets for item in _flat(target)]
    return [] if targets is None else [targets]


class _Plan:
    """A program made ready for one choice of feeds, fetches and scope."""

    def __init__(
        self,
        program: Program,
        feed_names: list[str],
        targets: list[Any],
        return_numpy: bool,
        place: Any,
        scope: Any,
    ) -> None:
        self._program, self._place, self._scope = program, place, scope
        self._variables = state_of(program).variables
        top = program.global_block()
        self._kept = [
            item.name
            for item in self._variables.values()
            if item._kept and item._lod and item.block is top
        ]
        bindings = [find(program, target) for target in [*targets, *self._kept]]
        self._ready, mapping = copy_program(program)
        accept_feeds(program, mapping, feed_names)
        block = self._ready.global_block()
        for op in block.ops:
            if op.name() == "pd_op.fetch":
                op.erase()

        outputs = [mapping.look_up(binding.value) for binding in bindings]
        # For each result: None to keep the tensor's own LoD, or where its packed LoD is fetched.
        self._lod_positions: list[int | None] = []
        for index, (value, lod) in enumerate(bindings):
            if _pir.is_array(value):
                raise TypeError("a tensor array cannot be fetched: fetch array_read(array, i)")
            if lod is None or (return_numpy and index < len(targets)):
                self._lod_positions.append(None)
            elif lod.is_absent:
                self._lod_positions.append(-1)
            else:
                self._lod_positions.append(len(outputs))
                outputs.append(mapping.look_up(lod.packed))
        with _pir.building(block):
            for position, output in enumerate(outputs):
                _pir.create_fetch(output, position)

        declared = inputs_of(self._ready)
        simplify(self._ready, [])
        self._inputs = inputs_of(self._ready)
        self._stored = [
            op.result(0).name
            for op in block.ops
            if op.name() in (_pir.DATA, _pir.PARAMETER) and op.result(0).persistable
        ]
        missing = [name for name in self._inputs if name not in feed_names]
        if missing:
            raise ValueError(f"the program needs {missing} in its feed, which has {feed_names}")
        for name in feed_names:
            if name not in declared and not top.has_var(name):
                warnings.warn(f"the feed's {name!r} is no variable of the program", stacklevel=3)
        self._runner: _pir.Runner | None = None

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        for name, data in feed.items():
            if name in self._inputs:
                _pir.feed(self._scope, name, self._checked(name, data, self._inputs[name]))
            elif name in self._stored:
                tensor = self._checked(name, data, self._program.global_block().var(name))
                self._scope.var(name).get_tensor().set(np.asarray(tensor), self._place)
        if scheduler := getattr(self._program, "lr_scheduler", None):
            rate = self._scope.find_var(self._program.lr_name).get_tensor()
            rate.set(np.full_like(np.asarray(rate), scheduler()), self._place)
        if self._runner is None:
            self._check_initialised()
            self._runner = _pir.Runner(self._ready, self._place, self._scope)
        with _python_calls.reraising():
            tensors = self._runner.run(list(self._inputs))

        results = tensors[: len(self._lod_positions)]
        for result, position in zip(results, self._lod_positions, strict=True):
            if position is not None:
                lod = [] if position < 0 else unpacked_offsets(np.asarray(tensors[position]))
                # Like fluid's, a layer may pass on a LoD that no longer fits its rows.
                result.set_lod(lod if lod and lod[-1][-1:] == result.shape()[:1] else [])
        for name in reversed(self._kept):
            result, kept = results.pop(), self._scope.var(name).get_tensor()
            kept.set(np.asarray(result), self._place)
            kept.set_lod(result.lod())
        return results

    def _check_initialised(self) -> None:
        for name in self._stored:
            variable = self._scope.find_var(name)
            if variable is None or not variable.get_tensor()._is_initialized():
                raise RuntimeError(
                    f"'{name}' has no value in this scope: run the startup program or load it"
                )

    def _checked(self, name: str, data: Any, declared: Value) -> Any:
        """`data` as a tensor. As in fluid, only `fluid.data` holds it to the declared shape."""
        expected = dtype_name(declared.dtype)
        if not isinstance(data, LoDTensor):
            array = data if isinstance(data, np.ndarray) else np.array(data, expected, ndmin=1)
            data = LoDTensor()
            data.set(array, self._place)
        variable = self._variables.get(name)
        is_strict = variable is not None and variable._checks_feed
        found = dtype_name(data._dtype())
        if found != expected:
            # Kernels are chosen before the run. Fluid chose as it ran, and so took either width.
            if is_strict or np.dtype(found).kind != np.dtype(expected).kind:
                raise ValueError(f"'{name}' is declared as {expected}, but is fed {found}")
            array, lod = np.asarray(data).astype(expected), data.lod()
            data = LoDTensor()
            data.set(array, self._place)
            data.set_lod(lod)
        if is_strict:
            shape, sizes = data.shape(), list(declared.shape)
            if len(shape) != len(sizes) or any(
                size not in (-1, fed) for size, fed in zip(sizes, shape, strict=True)
            ):
                raise ValueError(f"'{name}' is declared with the shape {sizes}, but is fed {shape}")
        if not data.has_valid_recursive_sequence_lengths():
            raise ValueError(
                f"the LoD of '{name}', {data.lod()}, does not fit its shape {data.shape()}"
            )
        return data
