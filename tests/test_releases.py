"""A Paddle that is too old is refused by name. On a newer one, the tests change its number."""

import subprocess
import sys

import paddle
import pytest

from paddle_beam.releases import OldPaddleError, require_paddle


@pytest.mark.parametrize("version", ["3.2.0", "3.2.0rc1", "3.10.0", "4.0.0.dev2027", "0.0.0"])
def test_a_new_enough_release_or_a_development_build_is_accepted(version, monkeypatch):
    monkeypatch.setattr(paddle, "__version__", version)
    require_paddle("3.2.0", "it")


@pytest.mark.parametrize("version", ["2.6.2", "3.1.1", "3.0.0-beta2"])
def test_an_older_release_is_named(version, monkeypatch):
    monkeypatch.setattr(paddle, "__version__", version)
    with pytest.raises(OldPaddleError, match=f"it needs Paddle 3.2.0 .* this is Paddle {version}"):
        require_paddle("3.2.0", "it")


def test_each_part_refuses_in_one_line():
    script = """if True:
        import sys, paddle, paddle_beam
        from paddle_beam.cli import main

        def attempt(part):
            try:
                part()
            except ImportError as error:
                print(error, file=sys.stderr)

        paddle.__version__ = "2.6.2"
        attempt(lambda: __import__("paddle_beam.fluid"))
        options = dict(start_id=0, end_id=1, beam_size=2, max_length=3)
        attempt(lambda: paddle_beam.generate(print, [], **options))
        assert main(["translate", "Hello"]) == 2
        paddle.__version__ = "2.5.2"
        assert main(["build"]) == 2
    """
    command = [sys.executable, "-W", "ignore", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert [line.partition(" or later")[0] for line in result.stderr.splitlines()[-4:]] == [
        "paddle_beam.fluid needs Paddle 3.1.1",
        "generate needs Paddle 3.0.0",
        "paddle-beam: error: Translation needs Paddle 3.0.0",
        "paddle-beam: error: paddle_beam needs Paddle 2.6.2",
    ]
