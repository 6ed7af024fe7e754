import sys

import pytest


@pytest.fixture(autouse=True)
def _start_in_eager_mode():
    """Importing paddle_beam.fluid turns static mode on for the whole process."""
    if paddle := sys.modules.get("paddle"):
        paddle.disable_static()
