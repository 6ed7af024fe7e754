import paddle
import pytest

from tests.ops.runners import run_eager, run_static


@pytest.fixture(autouse=True)
def _own_scope():
    """Paddle 3 passes a fetched LoD on to the next program that fetches in the same scope."""
    with paddle.static.scope_guard(paddle.static.Scope()):
        yield


@pytest.fixture(params=[run_eager, run_static], ids=["eager", "static"])
def run(request):
    return request.param
