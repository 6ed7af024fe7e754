import subprocess
import sys

import pytest

import paddle_beam


def test_what_needs_no_paddle_does_not_load_it():
    script = """if True:
        import sys, paddle_beam, paddle_beam.cli
        paddle_beam.DebertaTokenizer, paddle_beam.beamsearch, paddle_beam.cli.make_parser()
        assert "paddle" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", paddle_beam.__all__)
def test_each_public_name_is_documented(name):
    assert getattr(paddle_beam, name).__doc__
