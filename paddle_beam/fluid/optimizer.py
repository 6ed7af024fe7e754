"""Fluid 1.8's optimizers, over Paddle's kernels.

Their state has the names that 1.8 gave it, so that training resumes from an old checkpoint.
"""

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import paddle
from paddle import _C_ops
from paddle.pir import Value
from paddle.regularizer import WeightDecayRegularizer

from paddle_beam.fluid import unique_name
from paddle_beam.fluid._layer import persistable, training_only
from paddle_beam.fluid.backward import append_backward
from paddle_beam.fluid.clip import GradientClipBase, append_gradient_clip_ops
from paddle_beam.fluid.framework import (
    Parameter,
    Program,
    Variable,
    default_main_program,
    program_guard,
)
from paddle_beam.fluid.initializer import Constant
from paddle_beam.fluid.layers.variables import assign

__all__ = [
    "SGD",
    "Adadelta",
    "AdadeltaOptimizer",
    "Adagrad",
    "AdagradOptimizer",
    "Adam",
    "AdamOptimizer",
    "Adamax",
    "AdamaxOptimizer",
    "DecayedAdagrad",
    "DecayedAdagradOptimizer",
    "Momentum",
    "MomentumOptimizer",
    "RMSProp",
    "RMSPropOptimizer",
    "SGDOptimizer",
]

_Pairs = list[tuple[Parameter, Value]]
_Rate: TypeAlias = float | Value
_Parameters = Sequence[Parameter | str] | None
_Decay: TypeAlias = WeightDecayRegularizer | None
_Clip = GradientClipBase | None


class Optimizer:
    """Clips the gradients, adds weight decay, and has a subclass update each parameter."""

    def __init__(
        self,
        learning_rate: _Rate,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
    ) -> None:
        for argument, value, kind, expected in (
            ("learning_rate", learning_rate, numbers.Real | Value, "a number or a Variable"),
            ("regularization", regularization, _Decay, "from fluid.regularizer"),
            ("grad_clip", grad_clip, _Clip, "from fluid.clip"),
        ):
            if not isinstance(value, kind):
                raise TypeError(f"{argument} must be {expected}, got {type(value).__name__}")
        self.regularization = regularization
        self._learning_rate = learning_rate
        self._parameter_list = parameter_list
        self._grad_clip = grad_clip
        self._name = name
        self._rates: dict[Program, Value] = {}
        self._state_names: list[str] = []
        if isinstance(learning_rate, Value):
            self._rates[default_main_program()] = learning_rate

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: _Parameters = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], _Pairs]:
        """Make the loss's program train. Return the operators added and the gradients."""
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs

    def backward(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameter_list: _Parameters = None,
        no_grad_set: Any = None,
        callbacks: None = None,
    ) -> _Pairs:
        """The first half of `minimize`: pair each parameter with its gradient."""
        if callbacks:
            raise NotImplementedError("callbacks are not supported: change the gradients returned")
        with program_guard(_program_of(loss), startup_program):
            return append_backward(loss, parameter_list or self._parameter_list, no_grad_set)

    def apply_optimize(
        self, loss: Variable, startup_program: Program | None, params_grads: _Pairs
    ) -> list[Any]:
        """`apply_gradients`, in the loss's program."""
        with program_guard(_program_of(loss), startup_program):
            return self.apply_gradients(params_grads)

    def apply_gradients(self, params_grads: _Pairs) -> list[Any]:
        """The second half of `minimize`: update the parameters."""
        pairs = [pair for pair in params_grads if pair[1] is not None]
        block = paddle.static.default_main_program().global_block()
        first = len(block.ops)
        with training_only():
            for parameter, gradient in (self._grad_clip or append_gradient_clip_ops)(pairs):
                if decay := parameter.regularizer or self.regularization:
                    gradient = paddle.add(gradient, decay(parameter, gradient, block))
                if parameter.trainable:
                    self._update(parameter, gradient, self._rate_of(parameter))
        return block.ops[first:]

    def get_opti_var_name_list(self) -> list[str]:
        """The names of the variables that hold this optimizer's state."""
        return self._state_names

    def _global_learning_rate(self, program: Program | None = None) -> Value | None:
        """Private in fluid too, but the usual way to fetch the rate."""
        return self._rates.get(default_main_program() if program is None else program)

    def _rate_of(self, parameter: Parameter) -> Value:
        program = default_main_program()
        if program not in self._rates:
            if isinstance(self._learning_rate, Value):
                raise ValueError("learning_rate is a Variable of another program than the loss")
            name, value = unique_name.generate("learning_rate"), Constant(self._learning_rate)
            self._rates[program] = persistable(name, [1], parameter.dtype, value)
        factor = parameter.optimize_attr["learning_rate"]
        rate = factor if isinstance(factor, Value) else paddle.scale(self._rates[program], factor)
        return paddle.cast(rate, parameter.dtype)

    def _state(
        self, parameter: Parameter, role: str, value: float = 0.0, shape: list[int] | None = None
    ) -> Variable:
        name = unique_name.generate("_".join(filter(None, [parameter.name, self._name, role])))
        self._state_names.append(name)
        return persistable(name, shape or list(parameter.shape), parameter.dtype, Constant(value))

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        raise NotImplementedError


def _program_of(loss: Variable) -> Program:
    if not isinstance(loss, Value):
        raise TypeError(f"loss must be a Variable, got {type(loss).__name__}")
    return loss.block.program if isinstance(loss, Variable) else default_main_program()


class SGDOptimizer(Optimizer):
    """Plain gradient descent."""

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        _C_ops.sgd_(parameter, rate, gradient, None, False)


class MomentumOptimizer(Optimizer):
    """Gradient descent with a velocity."""

    def __init__(
        self,
        learning_rate: _Rate,
        momentum: float,
        parameter_list: _Parameters = None,
        use_nesterov: bool = False,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._settings = float(momentum), bool(use_nesterov)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        velocity = self._state(parameter, "velocity")
        _C_ops.momentum_(
            parameter, gradient, velocity, rate, None, *self._settings, "", 0.0, False, 1.0
        )


class AdagradOptimizer(Optimizer):
    """Divides each step by the root of the sum of squared gradients."""

    def __init__(
        self,
        learning_rate: _Rate,
        epsilon: float = 1e-6,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._epsilon = float(epsilon)
        self.initial_accumulator_value = initial_accumulator_value

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moment = self._state(parameter, "moment", self.initial_accumulator_value)
        _C_ops.adagrad_(parameter, gradient, moment, rate, None, self._epsilon, False)


class DecayedAdagradOptimizer(Optimizer):
    """Adagrad over a moving average of squared gradients."""

    def __init__(
        self,
        learning_rate: _Rate,
        decay: float = 0.95,
        epsilon: float = 1e-6,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._decay, self._epsilon = float(decay), float(epsilon)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moment = self._state(parameter, "moment")
        average = paddle.lerp(paddle.square(gradient), moment, self._decay)
        assign(average, moment)
        step = paddle.divide(gradient, average.sqrt() + self._epsilon)
        _C_ops.sgd_(parameter, rate, step, None, False)


class AdamOptimizer(Optimizer):
    """Adam as fluid 1.8 had it, with `epsilon` added before the bias correction."""

    def __init__(
        self,
        learning_rate: _Rate = 0.001,
        beta1: _Rate = 0.9,
        beta2: _Rate = 0.999,
        epsilon: float = 1e-8,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
        lazy_mode: bool = False,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        if lazy_mode:
            raise NotImplementedError(
                "lazy_mode=True needs sparse gradients, and these are dense: leave it out, and "
                "the rows of an embedding that a batch does not use will keep their momentum"
            )
        self._betas, self._epsilon = (beta1, beta2), float(epsilon)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moments = [self._state(parameter, role) for role in ("moment1", "moment2")]
        powers = [
            self._state(parameter, role, usual if isinstance(beta, Value) else beta, [1])
            for role, usual, beta in zip(
                ("beta1_pow_acc", "beta2_pow_acc"), (0.9, 0.999), self._betas, strict=True
            )
        ]
        # Paddle's kernel now multiplies epsilon by this root.
        epsilon = self._epsilon / paddle.scale(powers[1], -1.0, 1.0).sqrt()
        tensors = parameter, gradient, rate, *moments, None, *powers, None, None
        _C_ops.adam_(*tensors, *self._betas, epsilon, False, 1000, False, False, False)


class AdamaxOptimizer(Optimizer):
    """Adam on the infinity norm."""

    def __init__(
        self,
        learning_rate: _Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._beta1, self._settings = float(beta1), (float(beta2), float(epsilon))

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moments = [self._state(parameter, role) for role in ("moment", "inf_norm")]
        power = self._state(parameter, "beta1_pow_acc", self._beta1, [1])
        _C_ops.adamax_(
            parameter, gradient, rate, *moments, power, None, self._beta1, *self._settings, False
        )
        assign(paddle.scale(power, self._beta1), power)


class AdadeltaOptimizer(Optimizer):
    """Adadelta. As in fluid 1.8, `learning_rate` has no effect."""

    def __init__(
        self,
        learning_rate: _Rate,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._settings = float(rho), float(epsilon)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        rho, epsilon = self._settings
        gradients, updates = (
            self._state(parameter, f"_avg_squared_{role}") for role in ("grad", "update")
        )
        assign(paddle.lerp(paddle.square(gradient), gradients, rho), gradients)
        scaled = paddle.divide(gradient, paddle.scale(gradients, bias=epsilon).sqrt())

        def step() -> Value:
            return paddle.scale(updates, bias=epsilon).sqrt().multiply(scaled)

        # Fluid's CPU kernel took the step with the new average. Paddle's now takes the old one.
        assign(paddle.lerp(step().square(), updates, rho), updates)
        _C_ops.sgd_(parameter, paddle.ones([1], parameter.dtype), step(), None, False)


class RMSPropOptimizer(Optimizer):
    """Divides each step by the root of a moving average of squared gradients."""

    def __init__(
        self,
        learning_rate: _Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: _Parameters = None,
        regularization: _Decay = None,
        grad_clip: _Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._settings = float(epsilon), float(rho), float(momentum), bool(centered)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        momentum, square, mean = (
            self._state(parameter, role) for role in ("momentum", "mean_square", "mean_grad")
        )
        _C_ops.rmsprop_(
            parameter, square, gradient, momentum, rate, mean, None, *self._settings, False
        )


Adadelta = AdadeltaOptimizer
Adagrad = AdagradOptimizer
Adam = AdamOptimizer
Adamax = AdamaxOptimizer
DecayedAdagrad = DecayedAdagradOptimizer
Momentum = MomentumOptimizer
RMSProp = RMSPropOptimizer
SGD = SGDOptimizer
