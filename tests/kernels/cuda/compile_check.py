"""`make cuda-check`: nvcc compiles every CUDA source, with warnings and spills as errors."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.kernels.cuda.device import HERE, NVCC, NVCC_FLAGS
from tests.kernels.library import ROOT, SOURCES


def architectures():
    """The oldest that nvcc supports, and sm_90."""
    listing = subprocess.check_output([*NVCC, "--list-gpu-arch"], text=True)
    known = {int(name.removeprefix("compute_")) for name in listing.split()}
    return sorted({min(known)} | (known & {90}))


def main():
    if not shutil.which(NVCC[0]):
        print(f"cuda-check: {NVCC[0]} was not found, so no CUDA source was compiled.")
        return 0
    headers = Path(importlib.util.find_spec("paddle").origin).parent / "include"
    numbers = architectures()
    command = [
        *(*NVCC, *NVCC_FLAGS, "--threads=0", "-Wno-deprecated-gpu-targets"),
        "-Xptxas=--warn-on-spills,--warn-on-local-memory-usage",
        *(f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers),
        *("-I", SOURCES, "-isystem", headers, "-isystem", headers / "third_party"),
    ]
    for source in [*sorted(SOURCES.rglob("*.cu")), HERE / "shim.cu"]:
        if subprocess.run([*command, "-c", source, "-o", os.devnull]).returncode:
            return 1
        targets = " and ".join(f"sm_{number}" for number in numbers)
        print(f"cuda-check: {source.relative_to(ROOT)} compiles for {targets}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
