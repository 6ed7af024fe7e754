import os
import subprocess
import sys
from functools import partial
from importlib import metadata

import paddle
import pytest

from paddle_beam.cli import main
from paddle_beam.native.cache import cache_folder
from tests.kernels import cpu


def test_build_then_info(capsys):
    assert main(["build"]) == main(["info"]) == 0
    printed = capsys.readouterr().out
    assert f"The operators are ready: {cache_folder()}" in printed
    assert paddle.__version__ in printed and " ".join(cpu.instruction_sets()) in printed


@pytest.mark.parametrize("installed", [["cpu"], ["gpu"], ["cpu", "gpu"]], ids="+".join)
def test_info_warns_when_both_builds_of_paddle_are_installed(
    installed, tmp_path, monkeypatch, capsys
):
    for build in installed:
        name = {"cpu": "paddlepaddle", "gpu": "paddlepaddle_gpu"}[build]
        record = tmp_path / f"{name}-3.3.1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 3.3.1\n")
    search = partial(metadata.distributions, path=[str(tmp_path)])
    monkeypatch.setattr(metadata, "distributions", search)
    assert main(["info"]) == 0
    assert ("both installed" in capsys.readouterr().out) == (len(installed) == 2)


def test_build_with_no_compiler_prints_one_line(tmp_path):
    environment = {**os.environ, "CXX": "no-such-compiler", "PADDLE_BEAM_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "paddle_beam", "build"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert "no-such-compiler" in line and "Install g++" in line
