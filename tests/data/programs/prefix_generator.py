"""A language model continues a prefix: caches filled before the loop, masks in an array, rank-3
ids, a length penalty, py_func, and a DataLoader that feeds the program until it ends."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from common import END, PLACE, START, noise, one_each, report, started

VOCAB, HEADS, WIDTH, BEAM, PREFIX = 8, 2, 2, 3, 4
MODEL = HEADS * WIDTH


def attr(name):
    return fluid.ParamAttr(name=name, initializer=fluid.initializer.TruncatedNormal(scale=0.02))


def heads(x, name):
    x = layers.fc(x, MODEL, num_flatten_dims=2, param_attr=attr(name), bias_attr=name + "_b")
    return layers.transpose(layers.reshape(x, [0, 0, HEADS, WIDTH], inplace=True), [0, 2, 1, 3])


def model(ids, positions, mask, cache, parents=None):
    x = layers.embedding(ids, [VOCAB, MODEL], param_attr=attr("words"), is_sparse=False)
    x += layers.embedding(positions, [30, MODEL], param_attr=attr("places"))
    assert x.dtype != fluid.core.VarDesc.VarType.FP16
    x = layers.dropout(x, 0.1, dropout_implementation="upscale_in_train", is_test=False)
    bias = layers.scale(x=mask, scale=1e4, bias=-1.0, bias_after_scale=False)
    bias = layers.stack(x=[bias] * HEADS, axis=1)
    bias.stop_gradient = True
    known = []
    for part in "kv":
        rows = heads(x, part)
        if parents is not None:
            rows = layers.concat([layers.gather(cache[part], index=parents), rows], axis=2)
        else:
            rows = layers.concat([cache[part], rows], axis=2)
        layers.assign(rows, cache[part])
        known.append(rows)
    product = layers.matmul(layers.scale(heads(x, "q"), WIDTH**-0.5), known[0], transpose_y=True)
    mixed = layers.matmul(layers.softmax(product + bias, use_cudnn=True), known[1])
    mixed = layers.reshape(layers.transpose(mixed, [0, 2, 1, 3]), [0, 0, MODEL], inplace=True)
    return layers.layer_norm(x + mixed, begin_norm_axis=2, param_attr="gain", bias_attr="shift")


class Repeats:
    """Forbids a token to follow itself."""

    def __init__(self):
        self.last = fluid.core.LoDTensor()
        self.calls = []

    def forbid(self, *inputs):
        ids, step = inputs
        self.calls.append([int(np.array(step)[0]), ids.lod(), ids.shape()])
        penalty = np.eye(VOCAB, dtype="float32")[np.array(ids).ravel()] * -30
        self.last.set(penalty, fluid.CPUPlace())
        return self.last


def build(repeats):
    shapes = {
        "prefix": ([-1, PREFIX, 1], "int64", 0),
        "positions": ([-1, PREFIX, 1], "int64", 0),
        "mask": ([-1, PREFIX, PREFIX], "float32", 0),
        "ids": ([-1, 1, 1], "int64", 2),
        "position": ([-1, 1, 1], "int64", 2),
        "scores": ([-1, 1], "float32", 2),
        "parents": ([-1], "int32", 0),
        "first_mask": ([-1, 1, PREFIX], "float32", 0),
        "numbers": ([-1, 1], "int64", 0),
    }
    fields = [layers.data(k, v[0], dtype=v[1], lod_level=v[2]) for k, v in shapes.items()]
    loader = fluid.io.DataLoader.from_generator(feed_list=fields, capacity=4, iterable=False)
    prefix, positions, mask, first_ids, position, first_scores, parents, first_mask, numbers = (
        fields
    )
    cache = {
        part: layers.fill_constant_batch_size_like(prefix, [-1, HEADS, 0, WIDTH], "float32", 0)
        for part in "kv"
    }
    model(prefix, positions, mask, cache)

    limit, shortest, step, next_step = (
        layers.fill_constant([1], first_ids.dtype, value, force_cpu=True) for value in (8, 3, 0, 1)
    )
    all_ids = layers.array_write(layers.reshape(first_ids, (-1, 1)), step)
    offsets = layers.array_write(layers.reshape(position, (-1, 1)), step)
    all_scores, masks = layers.array_write(first_scores, step), layers.array_write(first_mask, step)
    running = layers.less_than(x=step, y=limit)
    with layers.While(running).block():
        pre_ids = layers.reshape(layers.array_read(all_ids, step), (-1, 1, 1), inplace=True)
        pre_scores = layers.array_read(array=all_scores, i=step)
        offset = layers.gather(input=layers.array_read(offsets, step), index=parents)
        seen = layers.gather(input=layers.array_read(masks, step), index=parents)
        more = layers.fill_constant_batch_size_like(seen, [-1, 1, 1], seen.dtype, 1.0)
        seen = layers.concat([seen, more], axis=2)
        ones = layers.fill_constant_batch_size_like(seen, [-1, 1, 1], pre_ids.dtype, 1)
        place = layers.elementwise_mul(x=ones, y=step, axis=0) + layers.unsqueeze(offset, [2])
        x = model(pre_ids, place, seen, cache, parents)
        x = layers.reshape(layers.slice(x, axes=[1], starts=[0], ends=[1]), [-1, MODEL])
        table = fluid.default_main_program().global_block().var("words")
        logits = layers.matmul(x=x, y=table, transpose_y=True)
        logits += layers.create_parameter([VOCAB], "float32", attr=attr("out"), is_bias=True)

        end = fluid.one_hot(layers.fill_constant([1], "int64", END), depth=VOCAB)
        early = layers.cast(layers.less_than(x=step, y=shortest), dtype="float32")
        rows = layers.shape(logits)[0]
        logits += layers.expand(layers.elementwise_mul(end, early, axis=0) * -1e9, [rows, 1])
        block = fluid.default_main_program().current_block()
        penalty = block.create_var(name="penalty", dtype="float32", shape=[-1, VOCAB])
        layers.py_func(lambda *x: repeats.forbid(*x), x=[pre_ids, step], out=penalty)
        best, candidates = layers.topk(layers.softmax(logits + penalty), k=BEAM)
        old, new = (
            layers.pow((5.0 + layers.cast(n, best.dtype)) / 6.0, 0.6) for n in (step, next_step)
        )
        totals = layers.elementwise_add(layers.log(best), pre_scores * old, axis=0) / new
        candidates, totals = (layers.lod_reset(x, pre_ids) for x in (candidates, totals))
        ids, scores, new_parents = layers.beam_search(
            pre_ids, pre_scores, candidates, totals, BEAM, END, return_parent_idx=True
        )
        layers.increment(x=step, value=1.0, in_place=True)
        layers.increment(x=next_step, value=1.0, in_place=True)
        for item, array in (ids, all_ids), (scores, all_scores), (seen, masks), (offset, offsets):
            layers.array_write(item, i=step, array=array)
        layers.assign(new_parents, parents)
        alive = layers.logical_not(layers.is_empty(x=ids))
        layers.logical_and(x=layers.less_than(x=step, y=limit), y=alive, out=running)
    outputs = [*layers.beam_search_decode(all_ids, all_scores, beam_size=BEAM, end_id=END), numbers]
    for output in outputs:
        output.persistable = True
    return loader, outputs


def batches():
    for count in 3, 1, 2:
        yield [
            np.random.RandomState(count).randint(2, VOCAB, [count, PREFIX, 1]),
            np.tile(np.arange(PREFIX)[:, None], [count, 1, 1]),
            np.ones([count, PREFIX, PREFIX], "float32"),
            one_each(count, START, "int64", (1, 1)),
            one_each(count, PREFIX, "int64", (1, 1)),
            one_each(count, 0, "float32"),
            np.arange(count, dtype="int32"),
            (noise("mask", [count, 1, PREFIX]) > -0.5).astype("float32"),
            np.arange(count)[:, None],
        ]


main, startup, repeats = fluid.Program(), fluid.Program(), Repeats()
startup.random_seed = 5
with fluid.program_guard(main, startup), fluid.unique_name.guard():
    loader, outputs = build(repeats)
main = main.clone(for_test=True)
exe, results = started(main, startup), []
loader.set_batch_generator(batches, PLACE)
loader.start()
try:
    while True:
        results.append(exe.run(main, fetch_list=[x.name for x in outputs], return_numpy=False))
except fluid.core.EOFException:
    loader.reset()
report(results=results, calls=repeats.calls)
