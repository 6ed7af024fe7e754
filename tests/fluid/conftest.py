import paddle
import pytest

from paddle_beam import fluid


@pytest.fixture(autouse=True)
def fresh_programs():
    """Static mode, with empty programs, an empty scope and names that count from zero."""
    paddle.enable_static()
    with (
        fluid.program_guard(fluid.Program(), fluid.Program()),
        fluid.scope_guard(fluid.Scope()),
        fluid.unique_name.guard(),
    ):
        yield
