"""A loop with its own finished flags: end_id=-1 in the step, `case`, and a beam of one to sample."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from common import END, START, noise, one_each, report, started

VOCAB, HIDDEN, BATCH = 7, 5, 4


def nucleus(probs):
    ranked, order = layers.argsort(probs, descending=True)
    before = layers.cumsum(ranked, axis=1, exclusive=True)
    bound = layers.fill_constant_batch_size_like(before, before.shape, before.dtype, 0.7)
    kept = layers.cast(layers.less_than(before, bound), "float32")
    last = layers.cast(layers.reduce_sum(kept, dim=-1, keep_dim=True) - 1, "int64")
    rows = layers.range(0, layers.shape(probs)[0], 1, "int32")
    rows = layers.cast(layers.unsqueeze(rows, [1]), "int64")
    return layers.gather_nd(order, layers.concat([rows, last], axis=1))


def among_the_best(probs):
    best, _ = layers.topk(input=probs, k=3)
    kept = layers.greater_equal(probs, layers.unsqueeze(best[:, -1], [1]))
    shares = probs * layers.cast(kept, "float32") / layers.reduce_sum(best, dim=-1, keep_dim=True)
    return layers.argmax(shares * layers.assign(1 + noise("draws", [VOCAB], 0.9)), axis=1)


def run(beam, sample=None):
    features = layers.data(name="features", shape=[-1, HIDDEN], dtype="float32")
    first_ids = layers.data(name="ids", shape=[-1, 1, 1], dtype="int64", lod_level=2)
    first_scores = layers.data(name="scores", shape=[-1, 1], dtype="float32", lod_level=1)
    parents = layers.data(name="parents", shape=[-1], dtype="int64")
    limit, shortest, step = (layers.fill_constant([1], "int64", n, True) for n in (9, 2, 0))
    all_ids = layers.array_write(layers.reshape(first_ids, (-1, 1)), step)
    all_scores = layers.array_write(first_scores, step)
    state = {
        "hidden": layers.tanh(features),
        "done": layers.fill_constant_batch_size_like(first_ids, [-1, 1], "float32", 0),
    }
    no_end = layers.assign(np.eye(VOCAB, dtype="float32")[END] * -1e9)
    running = layers.less_than(x=step, y=limit)
    with layers.While(running).block():
        pre_ids = layers.reshape(layers.array_read(all_ids, step), (-1, 1, 1), inplace=True)
        pre_scores = layers.array_read(array=all_scores, i=step)
        old = {name: layers.gather(item, parents) for name, item in state.items()}
        vector = layers.squeeze(layers.embedding(pre_ids, [VOCAB, HIDDEN]), [1])
        hidden = layers.fc([vector, old["hidden"]], HIDDEN, act="tanh")
        logits = layers.fc(hidden, VOCAB)
        early = (
            layers.less_than(step, shortest),
            lambda: layers.elementwise_add(logits, no_end, 1),
        )
        probs = layers.softmax(layers.case([early], default=lambda: logits) / 0.8)
        if sample:
            hot = layers.one_hot(layers.unsqueeze(sample(probs), [1]), probs.shape[1])
            probs = hot * probs - (1 - hot) * 1e3
        best, candidates = layers.topk(input=probs, k=beam)
        old_length = layers.cast(step, "float32")
        layers.increment(x=step, value=1.0, in_place=True)
        length = layers.cast(step, "float32")
        mean = layers.elementwise_add(layers.log(best), pre_scores * old_length, axis=0) / length
        totals = layers.elementwise_add(
            layers.elementwise_mul(mean, 1 - old["done"], axis=0), pre_scores * old["done"], axis=0
        )
        candidates, totals = (layers.lod_reset(x, pre_ids) for x in (candidates, totals))
        ids, scores, new_parents = layers.beam_search(
            pre_ids, pre_scores, candidates, totals, beam, end_id=-1, return_parent_idx=True
        )
        layers.array_write(ids, i=step, array=all_ids)
        layers.array_write(scores, i=step, array=all_scores)
        was_done = layers.cast(layers.gather(old["done"], new_parents), "bool")
        done = layers.logical_or(was_done, ids == END)
        marks = layers.scatter(
            old["done"] * 0, new_parents, layers.cast(done, "float32"), overwrite=False
        )
        layers.assign(layers.cast(marks > 0, "float32"), state["done"])
        layers.assign(hidden, state["hidden"])
        layers.assign(new_parents, parents)
        alive = layers.logical_not(layers.reduce_all(done))
        layers.logical_and(x=layers.less_than(x=step, y=limit), y=alive, out=running)
    outputs = layers.beam_search_decode(all_ids, all_scores, beam_size=beam, end_id=END)
    scores = fluid.LoDTensor()
    scores.set(np.zeros([BATCH, 1], "float32"), fluid.CPUPlace())
    scores.set_lod([list(range(BATCH + 1))] * 2)
    feed = {
        "features": noise("features", [BATCH, HIDDEN], 2),
        "ids": one_each(BATCH, START, "int64", (1, 1)),
        "scores": scores,
        "parents": np.arange(BATCH, dtype="int32"),
    }
    exe = started()
    return exe.run(None, feed, list(outputs), return_numpy=False, use_program_cache=True)


results = {}
for name, way in {"beam": (3,), "nucleus": (1, nucleus), "best": (1, among_the_best)}.items():
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.unique_name.guard():
        results[name] = run(*way)
report(**results)
