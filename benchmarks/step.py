"""Times one beam_search step beside the kernel left in Paddle and a plain read of the scores.

    python -m benchmarks.step [--plot docs/images/step.svg]

The kernel alone is set against the read. The two operators run in a static program that repeats
the call, so both figures include what Paddle spends on a call. Answers are compared first.
Contestants take turns; the median counts.
"""

import argparse
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.shapes import NARROW, WIDE
from tests.kernels.cpu import repeat_step
from tests.steps import Step

SHAPES = [*WIDE, NARROW]
ROUNDS = 9
Timer = Callable[[], float]


def reader(scores: np.ndarray, folder: str) -> Timer:
    library = Path(folder, "read.so")
    if not library.exists():
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        source = Path(__file__).with_name("streaming_read.cc")
        subprocess.run([os.environ.get("CXX", "g++"), *flags, source, "-o", library], check=True)
    reads = ctypes.CDLL(str(library))
    arguments = ctypes.c_void_p(scores.ctypes.data), ctypes.c_int64(scores.size)
    calls = calls_for(scores.size)

    def run(way: int) -> None:
        for _ in range(calls):
            reads.streaming_read(way, *arguments)

    ways = [timer(partial(run, way), calls) for way in range(reads.ways_to_read())]
    return lambda: min(once() for once in ways)


def calls_for(scores: int) -> int:
    return int(np.clip(200_000_000 // scores, 2, 400))


def timer(run: Callable[[], Any], calls: int) -> Timer:
    def seconds_per_call() -> float:
        started = time.perf_counter()
        run()
        return (time.perf_counter() - started) / calls

    return seconds_per_call


def program_of(step: Callable[..., Any], feed: dict[str, Any], calls: int) -> Callable[[], Any]:
    import paddle

    program = paddle.static.Program()
    with paddle.static.program_guard(program):
        dtypes = {name: "int64" if "ids" in name else "float32" for name in feed}
        inputs = [paddle.static.data(name, feed[name].shape(), dtypes[name]) for name in feed]
        for _ in range(calls):
            outputs = list(step(*inputs))
    executor, scope = paddle.static.Executor(paddle.CPUPlace()), paddle.static.Scope()
    return lambda: executor.run(program, feed, outputs, scope=scope, return_numpy=False)


def shared_tensor(values: np.ndarray, lod: list[list[int]]) -> Any:
    """Over the array's own memory, so that every contestant reads the very same pages."""
    import paddle

    tensor = paddle.base.core.DenseTensor()
    tensor.set(values, paddle.CPUPlace(), True)
    tensor.set_lod(lod)
    return tensor


def aligned(values: np.ndarray) -> np.ndarray:
    """On a cache line, as Paddle's own tensors are; NumPy's are not."""
    room = np.empty(values.size + 16, values.dtype)
    skip = -room.ctypes.data % 64 // values.itemsize
    copy = room[skip : skip + values.size].reshape(values.shape)
    copy[:] = values
    return copy


def measure_shape(sources: int, beam: int, width: int, folder: str) -> dict[str, float]:
    import paddle

    import paddle_beam

    rng, rows = np.random.default_rng(0), sources * beam
    lod = [list(range(0, rows + 1, beam)), list(range(rows + 1))]
    pre_scores = -5 * rng.random((rows, 1), "float32")
    probabilities = (rng.random((rows, width), "float32") + np.float32(1e-3)) / np.float32(width)
    random = aligned(np.log(probabilities) + pre_scores)
    pre_ids, ids = np.full((rows, 1), 5), np.tile(np.arange(width), (rows, 1))
    fixed = {
        "pre_ids": shared_tensor(pre_ids, lod),
        "pre_scores": shared_tensor(pre_scores, lod),
        "ids": shared_tensor(ids, lod),
    }
    cases = {
        "accumulated": random,
        "probabilities": aligned(probabilities),
        "ascending": aligned(np.sort(random.reshape(sources, -1)).reshape(rows, width)),
        "equal": aligned(np.full_like(random, -1)),
    }
    timers = {"read": reader(random, folder)}
    for case, scores in cases.items():
        feed = {**fixed, "scores": shared_tensor(scores, lod)}
        accumulated = case != "probabilities"

        def ours(*inputs: Any, accumulated: bool = accumulated) -> Any:
            return paddle_beam.beam_search(*inputs, beam, 1, 0, accumulated, return_parent_idx=True)

        def leftover(*inputs: Any, accumulated: bool = accumulated) -> Any:
            return paddle._C_ops.beam_search(*inputs, 0, beam, 1, accumulated)

        calls = calls_for(scores.size)
        slow_calls = calls if width < 100 else max(calls // 20, 1)
        if case in ("ascending", "equal"):
            slow_calls = 1
        run, run_leftover = program_of(ours, feed, calls), program_of(leftover, feed, slow_calls)
        step = Step(pre_ids.ravel(), pre_scores.ravel(), ids, scores, lod[0], beam, 1, accumulated)
        answers = run_leftover()
        for got, expected in zip(run(), answers, strict=True):
            np.testing.assert_array_equal(np.array(got), np.array(expected))
            assert got.lod() == expected.lod()
        np.testing.assert_array_equal(repeat_step(step, 1).ids, np.array(answers[0]).ravel())
        timers[f"kernel {case}"] = timer(partial(repeat_step, step, calls), calls)
        if case in ("accumulated", "probabilities"):
            timers[case] = timer(run, calls)
            timers[f"leftover {case}"] = timer(run_leftover, slow_calls)

    rounds = [{name: once() for name, once in timers.items()} for _ in range(ROUNDS)]
    return {name: median(times[name] for times in rounds) for name in timers}


def peak_growth_bytes() -> int:
    """How far one step over 328 MB of scores raises the peak memory of a fresh process."""
    import paddle

    import paddle_beam

    pre_ids, pre_scores = paddle_beam.start_beams(640, 0)
    paddle_beam.beam_search(pre_ids, pre_scores, None, paddle.ones([640, 8]), 5, 1)
    scores = paddle.rand([640, 128000])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    paddle_beam.beam_search(pre_ids, pre_scores, None, scores, 5, 1, is_accumulated=False)
    return 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)


def measure() -> dict[str, Any]:
    import paddle

    from paddle_beam.native.operators import describe_cpu

    growth = peak_growth_bytes()
    paddle.enable_static()
    with tempfile.TemporaryDirectory() as folder:
        times = [measure_shape(*shape, folder) for shape in SHAPES]
    return {"cpu": describe_cpu(), "growth": growth, "times": times}


def measure_in_a_process(threads: int) -> dict[str, Any]:
    """The thread count is read once. A serial executor keeps the repeated calls in turn."""
    settings = {"PADDLE_BEAM_NUM_THREADS": str(threads), "FLAGS_new_executor_serial_run": "1"}
    command = [sys.executable, "-m", "benchmarks.step", "--json"]
    environment = {**os.environ, **settings, "GLOG_minloglevel": "2"}
    return json.loads(subprocess.check_output(command, env=environment))


def report(result: dict[str, Any]) -> None:
    print(f"\n{result['cpu']}; peak memory grew by {result['growth'] / 1e6:.1f} MB")
    print(
        "| Sources, beam, width | Read, µs | Kernel, in reads | Operator, µs "
        "| Times faster than Paddle's | Ascending / all equal |\n|---|" + "--:|" * 5
    )
    for shape, times in zip(SHAPES, result["times"], strict=True):
        cases, kernel = ("accumulated", "probabilities"), times["kernel accumulated"]
        pairs = [
            [f"{times[f'kernel {case}'] / times['read']:.2f}" for case in cases],
            [f"{times[case] * 1e6:,.0f}" for case in cases],
            [f"{times[f'leftover {case}'] / times[case]:.1f}" for case in cases],
            [f"{times[f'kernel {case}'] / kernel:.2f}" for case in ("ascending", "equal")],
        ]
        cells = [", ".join(map(str, shape)), f"{times['read'] * 1e6:,.0f}", *map(" / ".join, pairs)]
        if shape[2] < 100:  # Too few scores for a read to be timed from Python.
            cells[1:3] = "", ""
        print("|", " | ".join(cells), "|")


def plot(result: dict[str, Any], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(SHAPES))
    for shift, case, colour in (-0.2, "accumulated", "#2b6cb0"), (0.2, "probabilities", "#dd8a2e"):
        faster = [times[f"leftover {case}"] / times[case] for times in result["times"]]
        bars = axes.bar(places + shift, faster, 0.38, color=colour, label=case)
        axes.bar_label(bars, [f"{value:.{int(value < 10)}f}×" for value in faster], padding=2)
    axes.set_xticks(places, [", ".join(map(str, shape)) for shape in SHAPES])
    axes.set(xlabel="sources, beam, width", ylabel="times faster", ymargin=0.2)
    axes.set_title("One step against the kernel left inside Paddle, on one thread", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "step"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--plot", type=Path, help="draw the first thread count into this SVG file")
    parser.add_argument("--json", action="store_true", help="measure once, in this process")
    args = parser.parse_args()
    if args.json:
        print(json.dumps(measure()))
        return
    for index, threads in enumerate(args.threads):
        result = measure_in_a_process(threads)
        report(result)
        if args.plot and index == 0:
            plot(result, args.plot)


if __name__ == "__main__":
    main()
