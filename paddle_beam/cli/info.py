"""Print versions, the instruction set in use, and where the compiled operators are kept."""

import argparse
import platform
import shlex
from importlib import metadata

from paddle_beam import __version__


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> int:
    _show("paddle_beam", __version__)
    _show("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    # Before Paddle is imported, since a mixture of the two builds may not import.
    if _is_installed("paddlepaddle") and _is_installed("paddlepaddle-gpu"):
        _show(
            "warning",
            "paddlepaddle and paddlepaddle-gpu are both installed, and overwrite each other's "
            "files. Uninstall both, then install the one that you want.",
        )

    import paddle

    from paddle_beam.native import BuildError
    from paddle_beam.native.cache import cache_folder, cached_library
    from paddle_beam.native.compiler import NVCC_MISSING, current_recipe, find_compiler, find_nvcc
    from paddle_beam.native.operators import describe_cpu

    device = f"CUDA {paddle.version.cuda()}" if paddle.is_compiled_with_cuda() else "CPU"
    _show("Paddle", f"{paddle.__version__} ({device})")
    try:
        _show("compiler", shlex.join(find_compiler()))
    except BuildError as error:
        _show("compiler", str(error))
    if current_recipe().nvcc_flags:
        nvcc = find_nvcc()
        _show("CUDA compiler", nvcc[0] if nvcc else NVCC_MISSING)
    _show("cache", str(cache_folder()))
    library = cached_library(current_recipe())
    _show("operators", library.name if library else "not built yet; run `paddle-beam build`")
    _show("instruction set", describe_cpu() if library else "known once the operators are built")
    return 0


def _is_installed(distribution: str) -> bool:
    return any(True for _ in metadata.distributions(name=distribution))


def _show(label: str, value: str) -> None:
    print(f"{label:<17}{value}")
