import pytest

from tests.decoding import running


@pytest.fixture(params=["eager", "static"])
def run(request):
    return getattr(running, request.param)
