"""Fluid 1.8's optimizers, over Paddle's kernels.

Their state has the names that 1.8 gave it, so that training resumes from an old checkpoint.
"""

import paddle
from paddle.pir import Value

from paddle_beam.fluid import _pir
from paddle_beam.fluid._optimizer_base import Clip, Decay, Optimizer, Parameters, Rate
from paddle_beam.fluid.framework import Parameter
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


def _with_square(average: Value, x: Value, decay: float) -> Value:
    """The next value of a moving average of squares."""
    return paddle.add(paddle.scale(average, decay), paddle.scale(paddle.square(x), 1 - decay))


class SGDOptimizer(Optimizer):
    """Plain gradient descent."""

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        _pir.ops.sgd_(parameter, rate, gradient, None, False)


class MomentumOptimizer(Optimizer):
    """Gradient descent with a velocity."""

    def __init__(
        self,
        learning_rate: Rate,
        momentum: float,
        parameter_list: Parameters = None,
        use_nesterov: bool = False,
        regularization: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._settings = float(momentum), bool(use_nesterov)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        velocity = self._state(parameter, "velocity")
        _pir.ops.momentum_(
            parameter, gradient, velocity, rate, None, *self._settings, "", 0.0, False, 1.0
        )


class AdagradOptimizer(Optimizer):
    """Divides each step by the root of the sum of squared gradients."""

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        parameter_list: Parameters = None,
        regularization: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._epsilon = float(epsilon)
        self.initial_accumulator_value = initial_accumulator_value

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moment = self._state(parameter, "moment", self.initial_accumulator_value)
        _pir.ops.adagrad_(parameter, gradient, moment, rate, None, self._epsilon, False)


class DecayedAdagradOptimizer(Optimizer):
    """Adagrad over a moving average of squared gradients."""

    def __init__(
        self,
        learning_rate: Rate,
        decay: float = 0.95,
        epsilon: float = 1e-6,
        parameter_list: Parameters = None,
        regularization: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._decay, self._epsilon = float(decay), float(epsilon)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moment = self._state(parameter, "moment")
        average = _with_square(moment, gradient, self._decay)
        assign(average, moment)
        step = paddle.divide(gradient, average.sqrt() + self._epsilon)
        _pir.ops.sgd_(parameter, rate, step, None, False)


class AdamOptimizer(Optimizer):
    """Adam as fluid 1.8 had it, with `epsilon` added before the bias correction."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: Rate = 0.9,
        beta2: Rate = 0.999,
        epsilon: float = 1e-8,
        parameter_list: Parameters = None,
        regularization: Decay = None,
        grad_clip: Clip = None,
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
        if self._had_sparse_gradient(parameter):
            # Fluid's sparse kernel advanced the powers before its step, and the dense one after.
            for index, beta in enumerate(self._betas):
                advanced = paddle.scale(powers[index], beta)
                assign(advanced, powers[index])
                powers[index] = advanced
        # Paddle's kernel now multiplies epsilon by this root.
        epsilon = self._epsilon / paddle.scale(powers[1], -1.0, 1.0).sqrt()
        tensors = parameter, gradient, rate, *moments, None, *powers, None, None
        _pir.ops.adam_(*tensors, *self._betas, epsilon, False, 1000, False, False, False)

    def _had_sparse_gradient(self, parameter: Parameter) -> bool:
        """Weight decay, or any use but a sparse lookup, made it dense."""
        return (
            getattr(parameter, "_is_sparse", False)
            and not (parameter.regularizer or self.regularization)
            and all(op.name().startswith("pd_op.embedding") for op in parameter.all_used_ops())
        )


class AdamaxOptimizer(Optimizer):
    """Adam on the infinity norm."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameter_list: Parameters = None,
        regularization: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._beta1, self._settings = float(beta1), (float(beta2), float(epsilon))

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        moments = [self._state(parameter, role) for role in ("moment", "inf_norm")]
        power = self._state(parameter, "beta1_pow_acc", self._beta1, [1])
        _pir.ops.adamax_(
            parameter, gradient, rate, *moments, power, None, self._beta1, *self._settings, False
        )
        assign(paddle.scale(power, self._beta1), power)


class AdadeltaOptimizer(Optimizer):
    """Adadelta. As in fluid 1.8, `learning_rate` has no effect."""

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameter_list: Parameters = None,
        regularization: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._settings = float(rho), float(epsilon)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        rho, epsilon = self._settings
        gradients, updates = (
            self._state(parameter, f"_avg_squared_{role}") for role in ("grad", "update")
        )
        assign(_with_square(gradients, gradient, rho), gradients)
        scaled = paddle.divide(gradient, paddle.scale(gradients, bias=epsilon).sqrt())

        def step() -> Value:
            return paddle.scale(updates, bias=epsilon).sqrt().multiply(scaled)

        # Fluid's CPU kernel took the step with the new average. Paddle's now takes the old one.
        assign(_with_square(updates, step(), rho), updates)
        _pir.ops.sgd_(parameter, paddle.ones([1], parameter.dtype), step(), None, False)


class RMSPropOptimizer(Optimizer):
    """Divides each step by the root of a moving average of squared gradients."""

    def __init__(
        self,
        learning_rate: Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: Parameters = None,
        regularization: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self._settings = float(epsilon), float(rho), float(momentum), bool(centered)

    def _update(self, parameter: Parameter, gradient: Value, rate: Value) -> None:
        momentum, square, mean = (
            self._state(parameter, role) for role in ("momentum", "mean_square", "mean_grad")
        )
        _pir.ops.rmsprop_(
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
