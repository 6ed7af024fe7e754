"""The smallest use of beam_search: one step, over probabilities that carry no LoD."""

import numpy as np
import paddle

import paddle_beam

VOCABULARY, BEAM_SIZE, END_ID = 10000, 4, 1

paddle.enable_static()
pre_ids = paddle.static.data("pre_ids", [None, 1], "int64")
pre_scores = paddle.static.data("pre_scores", [None, 1], "float32")
probabilities = paddle.static.data("probabilities", [None, VOCABULARY], "float32")

best_probabilities, best_ids = paddle.topk(probabilities, k=BEAM_SIZE)
scores = paddle.log(best_probabilities) + pre_scores
selected = paddle_beam.beam_search(pre_ids, pre_scores, best_ids, scores, BEAM_SIZE, END_ID)

# Two sources: the first has two prefixes, and the second has one. Only pre_ids has to say so.
feed = {
    "pre_ids": paddle_beam.make_lod_tensor(np.int64([[17], [42], [5]]), [[0, 2, 3]]),
    "pre_scores": np.float32([[-1.0], [-1.2], [-0.5]]),
    "probabilities": np.random.RandomState(0).dirichlet([0.001] * VOCABULARY, 3).astype("float32"),
}
ids, scores = paddle.static.Executor().run(feed=feed, fetch_list=selected, return_numpy=False)

print("ids:   ", np.array(ids).ravel().tolist())
print("scores:", np.array(scores, "float64").ravel().round(3).tolist())
print("LoD:   ", paddle_beam.get_lod(ids))
