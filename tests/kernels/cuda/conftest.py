import pytest

from tests.kernels.cuda.device import device_under_test


@pytest.fixture
def device():
    """The emulator, or under `make gpu-test` the GPU."""
    device = device_under_test()
    device.seed(0)
    return device
