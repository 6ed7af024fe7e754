import runpy
from pathlib import Path

import numpy as np
import paddle

EXAMPLE = Path(__file__).parents[2] / "book_examples" / "one_step.py"


def test_one_step_keeps_the_best_four_of_each_source():
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        example = runpy.run_path(str(EXAMPLE))
    feed, ids = example["feed"], np.array(example["ids"]).ravel()
    with np.errstate(divide="ignore"):
        totals = np.log(feed["probabilities"]) + feed["pre_scores"]
    for rows, kept in (totals[:2], ids[:4]), (totals[2:], ids[4:]):
        assert sorted(kept) == sorted(np.argsort(rows.ravel())[-4:] % 10000)
    assert example["ids"].lod()[0] == [0, 2, 3]
