"""The one module that names Paddle's undocumented bindings for its static graph, PIR."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import paddle
from paddle.autograd import ir_backward
from paddle.base import core
from paddle.base.libpaddle import pir
from paddle.base.proto import framework_pb2
from paddle.pir import Block, Operation, Program, Value

DataType = core.DataType
DenseTensor = core.DenseTensor
EnforceNotMet = core.EnforceNotMet
EOFException = core.EOFException
IrMapping = pir.IrMapping
Place = core.Place
Scope = core.Scope
VarDesc = core.VarDesc
VarTypeDesc = framework_pb2.VarType
build_if = pir.build_if_op
build_while = pir.build_while_op
end_block = pir.cf_yield
no_value = pir.fake_value
ops = paddle._C_ops
read_program = core.deserialize_pir_program
write_program = core.serialize_pir_program

WHILE, IF, YIELD = "pd_op.while", "pd_op.if", "cf.yield"
COMBINE, SPLIT = "builtin.combine", "builtin.split"
DATA, PARAMETER, FETCH = "pd_op.data", "builtin.parameter", "pd_op.fetch"


def build_before(op: Operation) -> None:
    pir.set_insertion_point(op)


def build_at_end(block: Block) -> None:
    pir.set_insertion_point_to_block_end(block)


@contextmanager
def building(place: Operation | Block) -> Iterator[None]:
    """Put new operators before an operator, or at the end of a block."""
    previous = pir.get_current_insertion_point()
    (build_at_end if isinstance(place, Block) else build_before)(place)
    try:
        yield
    finally:
        pir.set_insertion_point(previous)


def snapshot(value: Value) -> Value:
    """A plain handle that keeps its meaning when `value` is rebound."""
    return value._clone()


def rebind(handle: Value, value: Value) -> None:
    handle.value_assign(value)


def exists(value: Value | None) -> bool:
    """False for an optional input or output that is left out."""
    return value is not None and value.initialized()


def is_array(value: Value) -> bool:
    return value.is_dense_tensor_array_type()


def shape_of(value: Value) -> list[int]:
    return Value.shape.fget(value)


def set_shape(value: Value, shape: Sequence[int]) -> None:
    """Change the shape known while building. No kernel reads it."""
    value.set_type(pir.create_shaped_type(value.type(), list(shape)))


def producer(value: Value) -> Any:
    """The operator that computes `value`, or None for an argument of a block."""
    return value.get_defining_op()


def inner_blocks(op: Operation) -> list[Block]:
    return list(op.blocks()) if op.num_regions() else []


def walk(block: Block) -> Iterator[Operation]:
    """Every operator of a block and of the blocks inside it, in order."""
    for op in block.ops:
        yield op
        for inner in inner_blocks(op):
            yield from walk(inner)


def yielded(block: Block) -> list[Value]:
    return block.back().operands_source()


def outer_values(op: Operation | Block) -> list[Value]:
    """What an operator, or a block, reads from outside itself."""
    return [value for value in pir.get_used_external_value(op) if exists(value)]


def replace_inside(block: Block, replacements: dict[int, Value]) -> None:
    """Redirect the reads made in `block`. The keys are the `hash()` of the values replaced."""
    for op in walk(block):
        for index, source in enumerate(op.operands_source()):
            if source.hash() in replacements:
                op.operand(index).set_source(replacements[source.hash()])


def overwritten(op: Operation) -> list[Value]:
    """The operands that an operator changes in place."""
    if not op.name().endswith("_") and op.name() != "pd_op.array_pop":
        return []
    operands = (op.operand_source(index) for index in pir.get_op_inplace_info(op).values())
    return [value for value in operands if exists(value)]


def mark(op: Operation, flag: str) -> None:
    """Tag an operator. Tags survive cloning."""
    op.set_bool_attr(flag, True)


def has_gradient(op: Operation) -> bool:
    return core.has_vjp(op)


def is_forward_only(op: Operation) -> bool:
    return core.is_forward_only(op)


def reads_only_shape(op: Operation, operand: Value) -> bool:
    return op.name().startswith("pd_op.") and not op.num_regions() and op.is_no_need_buffer(operand)


def intercept_backward(
    differentiate: Callable[..., Callable[[Value], Value | None] | None],
) -> None:
    """Offer each of Paddle's backward passes to `differentiate`, which declines with None."""
    paddle_pass = ir_backward.calc_gradient_helper

    class Gradients:
        def __init__(self, gradient_of: Callable[[Value], Value | None]) -> None:
            self._gradient_of = gradient_of

        def __getitem__(self, value: Value) -> list[list[Value]]:
            gradient = self._gradient_of(value)
            return [] if gradient is None else [[gradient]]

    @functools.wraps(paddle_pass)
    def either_pass(
        outputs: Any, inputs: Any, grad_outputs: Any = None, no_grad_set: Any = None
    ) -> Any:
        found = (
            differentiate(outputs, grad_outputs or [None] * len(outputs), list(no_grad_set or ()))
            if outputs
            else None
        )
        return (
            paddle_pass(outputs, inputs, grad_outputs, no_grad_set)
            if found is None
            else Gradients(found)
        )

    ir_backward.calc_gradient_helper = either_pass


def build_gradient(op: Operation, *lists: Sequence[Sequence[Any]]) -> list[list[Value | None]]:
    """Paddle's gradient of one operator, from inputs, outputs, their gradients and stop flags."""
    return core.call_vjp(op, *lists)


def create_stored(name: str, shape: list[int], dtype: Any, is_parameter: bool) -> Value:
    """A value of the main program that lives in the scope under `name`."""
    if is_parameter:
        main = paddle.static.default_main_program()
        main.set_parameters_from(paddle.static.default_startup_program())
        value = paddle._pir_ops.parameter(name)
    else:
        value = create_input(name, shape, dtype)
    value.persistable = True
    return value


def create_input(name: str, shape: Sequence[int], dtype: Any) -> Value:
    return paddle._pir_ops.data(name, list(shape), dtype, core.Place())


def store_first_value(value: Value, name: str, is_parameter: bool) -> None:
    """End an initializer in the startup program."""
    value.persistable = True
    store = paddle._pir_ops.set_parameter if is_parameter else paddle._pir_ops.set_persistable_value
    store(value, name)


def create_fetch(value: Value, position: int) -> None:
    paddle._pir_ops.fetch(value, f"fetch{position}", position).persistable = True


def feed(scope: Any, name: str, tensor: Any) -> None:
    core.set_feed_variable(scope, tensor, name, 0)


def new_tensor(array: Any, lod: list[list[int]], place: Any) -> Any:
    """A `LoDTensor` that holds a copy of `array`."""
    tensor = DenseTensor()
    tensor.set(array, place)
    tensor.set_lod(lod)
    return tensor


def move(tensor: Any, place: Any) -> None:
    """Take a tensor from the host to a device, or back, unless it is there already."""
    if tensor._place().is_cpu_place() != isinstance(place, paddle.CPUPlace):
        tensor._share_data_with(tensor._copy(place))


class Runner:
    """Paddle's interpreter over one finished program."""

    # Old programs rely on their order (py_func, Print), and a loop's small operators run
    # several times faster on the calling thread than in the interpreter's pool.
    _FLAGS = {
        "FLAGS_enable_pir_in_executor_trace_run": True,
        "FLAGS_new_executor_sequential_run": True,
    }

    def __init__(self, program: Program, place: Any, scope: Any) -> None:
        general_place = core.Place()
        general_place.set_place(place)
        self._plan = core.Plan([core.Job("default")], {"default": program})
        self._interpreter = core.StandaloneExecutor(general_place, self._plan, scope)

    def run(self, feed_names: list[str]) -> list[Any]:
        flags = core.globals()
        previous = {name: flags[name] for name in self._FLAGS}
        try:
            for name, value in self._FLAGS.items():
                flags[name] = value
            return self._interpreter.run(feed_names, False)._move_to_list()
        finally:
            for name, value in previous.items():
                flags[name] = value
