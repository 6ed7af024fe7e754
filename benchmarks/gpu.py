"""The CUDA steps beside torch.topk doing the same job, and beside a plain read of the scores.

Needs nvcc, a GPU and torch. Answers are checked first. Each time is the median over device events,
from a cold cache. "Kernels" is what torch's time also covers; "call" adds the copy to the host and
the wait for it, which torch is spared. The step from logits is only timed as a call.
"""

from dataclasses import replace

import numpy as np

from benchmarks.shapes import NARROW, WIDE
from tests.kernels.cuda.answers import assert_matches_cpu, live_step
from tests.kernels.cuda.device import Timing, gpu
from tests.kernels.logits_cases import plain_case

SHAPES = [*WIDE, (512, 4, 32000), NARROW]
KINDS = ["accumulated", "probabilities", "logits"]
HEADER = (
    "| Scores | Shape | Kernels, µs | Call, µs | torch, µs | Read, µs | Read, GB/s "
    "| Against torch | Share of the read's speed |\n" + "|---" * 9 + "|"
)


def torch_peer(kind, scores, pre_scores, sources, keep, device="cuda"):
    """Returns a function that selects, and gives the scores that it kept."""
    import torch

    scores, pre_scores = (torch.from_numpy(x).to(device) for x in (scores, pre_scores[:, None]))
    width = scores.shape[1]

    def select():
        totals = scores
        if kind != "accumulated":
            totals = scores.log_softmax(1) if kind == "logits" else scores.log()
            totals += pre_scores
        best, places = totals.view(sources, -1).topk(keep)
        _parents, _ids = places // width, places % width
        return best

    return select


def measure(device, peer, kind, shape, repeats=51):
    """One row of the table."""
    sources, beam, width = shape
    random = np.random.default_rng(0)
    scores = random.standard_normal((sources * beam, width), "float32")
    pre_scores = -random.random(sources * beam, "float32")
    if kind == "probabilities":
        scores = np.exp(scores)
        scores /= scores.sum(axis=1, keepdims=True)

    timing = Timing(repeats)
    if kind == "logits":
        keep = 2 * beam
        case = replace(plain_case(scores, keep), pre_scores=pre_scores, sources=sources, beams=beam)
        kept = device.select_from_logits(case, timing)[0]["score"]
    else:
        keep, offsets = beam, list(range(0, sources * beam + 1, beam))
        step = live_step(scores, offsets, beam, pre_scores=pre_scores)
        step.is_accumulated = kind == "accumulated"
        assert_matches_cpu(device, step)
        kept = -np.sort(-device.beam_search(step, timing).scores.reshape(sources, keep))
    select = peer(kind, scores, pre_scores, sources, keep)
    np.testing.assert_allclose(kept, select().tolist(), rtol=0, atol=1e-5)
    theirs, ours = device.time_peer(select, repeats), timing.kernels or timing.whole_call

    times = timing.kernels, timing.whole_call, theirs, timing.plain_read
    cells = [kind, str(shape), *(f"{time:.1f}" if time else "" for time in times)]
    cells += [f"{scores.nbytes / timing.plain_read / 1000:.0f}", f"{theirs / ours:.1f}×"]
    return f"| {' | '.join(cells)} | {timing.plain_read / ours:.0%} |"


def main():
    device = gpu()
    print(f"{device.name}, float32\n\n{HEADER}")
    for kind in KINDS:
        for shape in SHAPES:
            print(measure(device, torch_peer, kind, shape), flush=True)


if __name__ == "__main__":
    main()
