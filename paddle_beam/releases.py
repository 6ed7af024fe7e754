"""Refuses, by name, a release of Paddle that is too old for a part of paddle_beam."""

import re


class OldPaddleError(ImportError):
    """The installed Paddle is too old. The message names the release that is needed."""


def paddle_is_before(release: str) -> bool:
    import paddle  # Not above, since the command line needs the error and must start quickly.

    found = _numbers(paddle.__version__)
    # A build of Paddle's development branch calls itself 0.0.0.
    return any(found) and found < _numbers(release)


def require_paddle(oldest: str, part: str) -> None:
    import paddle

    if paddle_is_before(oldest):
        raise OldPaddleError(
            f"{part} needs Paddle {oldest} or later, and this is Paddle {paddle.__version__}. "
            "Upgrade paddlepaddle (or paddlepaddle-gpu)."
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
