"""From the program that the user built to the one that runs or is exported."""

from collections.abc import Iterable, Sequence
from typing import Any

import paddle
from paddle.pir import Block, Operation, Program, Value

from paddle_beam.fluid import _pir
from paddle_beam.fluid._activity import CALL_PYTHON
from paddle_beam.fluid._lists import with_own_lod
from paddle_beam.fluid._lod import Lod
from paddle_beam.fluid._state import Binding, state_of
from paddle_beam.fluid._test_mode import drop_training
from paddle_beam.fluid._trimming import simplify
from paddle_beam.fluid._variable import Variable


def find(program: Program, target: Any) -> Binding:
    """What a name, a variable or a Paddle value stands for at the end of `program`."""
    state = state_of(program)
    if isinstance(target, Variable) and target._program is not program:
        target = target.name
    if isinstance(target, str):
        target = program.global_block().var(target)
    if not isinstance(target, Value):
        raise TypeError(f"expected a Variable or its name, got {type(target).__name__}")
    if isinstance(target, Variable):
        if target._lod is None:
            raise ValueError(f"nothing in the program writes to '{target.name}'")
        binding = target._binding
    else:
        value = state.own(target)
        if value.block.program is not program:
            raise ValueError(f"{target} belongs to another Program")
        binding = Binding(value, None)
    if binding.value.block is not program.global_block():
        raise ValueError(_made_inside(program, binding.value))
    return binding


def _made_inside(program: Program, value: Value) -> str:
    holder = state_of(program).holders.get(value.hash())
    return (
        f"{'a variable' if holder is None else repr(holder.name)} is made inside a loop or branch "
        "and does not exist outside it: assign it to a variable created before the block"
    )


def _check_visible(program: Program, block: Block, visible: set[int]) -> None:
    """The interpreter would crash on a read of what belongs to another block."""
    visible = visible | {argument.hash() for argument in block.args()}
    for op in block.ops:
        for source in op.operands_source():
            if source.hash() not in visible and _pir.exists(source):
                raise ValueError(_made_inside(program, source))
        for inner in _pir.inner_blocks(op):
            if not len(inner) or inner.back().name() != _pir.YIELD:
                raise ValueError("the program holds a loop or branch that was never finished")
            _check_visible(program, inner, visible)
        visible.update(result.hash() for result in op.results())


def adopt_originals(program: Program) -> None:
    """Point the layers that were added to a clone at its own variables, not at the original's.

    Any other read of another program is cut and refused: freeing that one would end the process.
    """
    block = program.global_block()
    replacements, strangers = {}, []
    for value in _pir.outer_values(block):
        if value.block.program is program:
            continue
        own = state_of(program).own(value)
        if own is value:
            holder = state_of(value.block.program).holders.get(value.hash())
            strangers.append("a variable" if holder is None else repr(holder.name))
            with _pir.building(block.front()):
                name = f"{strangers[-1]} of another Program"
                own = _pir.create_input(name, _pir.shape_of(value), value.dtype)
        replacements[value.hash()] = own
    if replacements:
        _pir.replace_inside(block, replacements)
    if strangers:
        raise ValueError(f"a layer reads {strangers[0]}, which belongs to another Program")


def copy_program(program: Program) -> tuple[Program, Any]:
    """A plain clone, and the mapping from the original's values to its own."""
    adopt_originals(program)
    _check_visible(program, program.global_block(), set())
    mapping = _pir.IrMapping()
    with _pir.building(program.global_block()):
        return program.clone(mapping), mapping


def accept_feeds(program: Program, mapping: Any, names: Iterable[str]) -> None:
    """In the clone, turn each variable that is fed, but was not declared as data, into an input."""
    for name in names:
        variable = state_of(program).variables.get(name)
        if variable is not None and not variable.is_data and variable._storage is None:
            value = mapping.look_up(variable)
            with _pir.building(value.block.front()):
                value.replace_all_uses_with(_pir.create_input(name, variable.shape, variable.dtype))


def inputs_of(program: Program) -> dict[str, Value]:
    """The values that must be fed, by name."""
    ops: Iterable[Operation] = program.global_block().ops
    return {
        op.attrs()["name"]: op.result(0)
        for op in ops
        if op.name() in (_pir.DATA, "pd_op.feed") and not op.result(0).persistable
    }


def for_export(
    program: Program, feed_names: Sequence[str], targets: Sequence[Any]
) -> tuple[Program, list[Value], list[Value]]:
    """A program in test mode that computes only `targets`, with its inputs and its outputs."""
    bindings = [find(program, target) for target in targets]
    for name in feed_names:
        program.global_block().var(name)
    exported, mapping = copy_program(program)
    accept_feeds(program, mapping, feed_names)
    outputs = []
    with paddle.static.program_guard(exported), _pir.building(exported.global_block()):
        for value, lod in bindings:
            output, lod = mapping.look_up(value), lod or Lod()
            if lod.level and not lod.is_absent:
                outputs.append(with_own_lod(output, Lod(mapping.look_up(lod.packed))))
            elif state_of(program).block_count > 1:
                # A loop's result can keep a stale oneDNN layout, which the predictor cannot read.
                outputs.append(with_own_lod(output, Lod()))
            else:
                outputs.append(_pir.ops.assign(output))
    inputs = inputs_of(exported)
    feeds = [inputs[name] for name in feed_names]
    drop_training(exported)
    simplify(exported, [*outputs, *feeds], keep_effects=False)
    if any(op.name() == CALL_PYTHON for op in _pir.walk(exported.global_block())):
        raise ValueError("a program that calls py_func cannot be saved: use save_params")
    _hide_constant_conditions(exported)
    unfed = [name for name in inputs_of(exported) if name not in feed_names]
    if unfed:
        raise ValueError(f"the targets also depend on {unfed}, which the feed names leave out")
    return exported, feeds, outputs


def _hide_constant_conditions(program: Program) -> None:
    """The predictor tries to fold a loop or branch on constants, and fails. It folds no array."""
    with paddle.static.program_guard(program):
        for op in [op for op in _pir.walk(program.global_block()) if op.num_regions()]:
            if op.name() == _pir.IF or op.get_parent_block().parent_block is None:
                with _pir.building(op):
                    zero = _pir.ops.array_length(_pir.ops.create_array(paddle.float32))
                    condition = _pir.ops.logical_or(op.operand_source(0), zero.astype("bool"))
                op.operand(0).set_source(condition)
