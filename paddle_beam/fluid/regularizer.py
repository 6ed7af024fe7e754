"""Weight decay. These are Paddle's own regularizers, so its optimizers honour them too."""

import paddle

__all__ = ["L1Decay", "L1DecayRegularizer", "L2Decay", "L2DecayRegularizer"]


class L1DecayRegularizer(paddle.regularizer.L1Decay):
    """Add `regularization_coeff * sign(parameter)` to the gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        super().__init__(float(regularization_coeff))


class L2DecayRegularizer(paddle.regularizer.L2Decay):
    """Add `regularization_coeff * parameter` to the gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        super().__init__(float(regularization_coeff))


L1Decay = L1DecayRegularizer
L2Decay = L2DecayRegularizer
