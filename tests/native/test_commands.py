import os
import subprocess
import sys

import paddle

from paddle_beam.cli import main
from paddle_beam.native.cache import cache_folder
from tests.kernels import cpu


def test_build_then_info(capsys):
    assert main(["build"]) == main(["info"]) == 0
    printed = capsys.readouterr().out
    assert f"The operators are ready: {cache_folder()}" in printed
    assert paddle.__version__ in printed and " ".join(cpu.instruction_sets()) in printed


def test_build_with_no_compiler_prints_one_line(tmp_path):
    environment = {**os.environ, "CXX": "no-such-compiler", "PADDLE_BEAM_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "paddle_beam", "build"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert "no-such-compiler" in line and "Install g++" in line
