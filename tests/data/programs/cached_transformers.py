"""One Transformer decoder, run by while_loop and by While, with its caches made in three ways."""

import contextlib

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from paddle.fluid.layers.utils import map_structure
from common import END, START, noise, one_each, report, started

VOCAB, HEADS, WIDTH, BEAM, BATCH, SOURCE = 9, 2, 3, 3, 4, 5
MODEL = HEADS * WIDTH


@contextlib.contextmanager
def in_parent_block():
    program = fluid.default_main_program()
    current = program.current_block()
    program.current_block_idx = current.parent_idx
    yield
    program.current_block_idx = current.idx


def heads(x):
    x = layers.fc(input=x, size=MODEL, bias_attr=False, num_flatten_dims=2)
    x = layers.reshape(x=x, shape=[0, 0, HEADS, x.shape[-1] // HEADS], inplace=True)
    return layers.transpose(x=x, perm=[0, 2, 1, 3])


def attend(x, keys, values, bias=None):
    product = layers.matmul(x=heads(x), y=keys, transpose_y=True, alpha=WIDTH**-0.5)
    if bias:
        product += bias
    mixed = layers.transpose(layers.matmul(layers.softmax(product), values), [0, 2, 1, 3])
    assert len(mixed.shape) == 4
    mixed = layers.reshape(mixed, [0, 0, mixed.shape[2] * mixed.shape[3]], inplace=True)
    x = x + layers.fc(mixed, MODEL, num_flatten_dims=2)
    return layers.layer_norm(x, begin_norm_axis=len(x.shape) - 1)


def predict(ids, positions, memory, bias, caches, outer_caches, follow):
    x = fluid.embedding(ids, size=[VOCAB, MODEL], padding_idx=START, param_attr="words")
    places = fluid.embedding(positions, size=[20, MODEL])
    places.stop_gradient = True
    x = layers.scale(x=x, scale=MODEL**0.5) + places
    for cache, outer in zip(caches, outer_caches):
        own = [follow(cache, part, heads(x)) for part in ("k", "v")]
        x = attend(x, *own)
        for part in "source_k", "source_v":
            with in_parent_block():
                layers.assign(heads(memory), outer[part])
        x = attend(x, follow(cache, "source_k"), follow(cache, "source_v"), bias)
    x = layers.reshape(x, shape=[-1, x.shape[-1]], inplace=True)
    table = fluid.default_main_program().global_block().var("words")
    return layers.topk(input=layers.softmax(layers.matmul(x, table, transpose_y=True)), k=BEAM)


def select(pre_ids, pre_scores, best, candidates):
    totals = layers.elementwise_add(x=layers.log(best), y=pre_scores, axis=0)
    totals = layers.lod_reset(totals, pre_ids)
    return layers.beam_search(
        pre_ids, pre_scores, candidates, totals, BEAM, END, return_parent_idx=True
    )


def by_while_loop(first_ids, first_scores, parents, memory, bias, caches, step, limit, arrays):
    def goes_on(step, ids, *_):
        alive = layers.logical_not(layers.is_empty(x=ids))
        return layers.logical_and(x=layers.less_than(x=step, y=limit), y=alive)

    def follow(cache, part, newest=None):
        if newest is not None:
            cache[part] = layers.concat([cache[part], newest], axis=2)
        return cache[part]

    def body(step, pre_ids, pre_scores, parents, old_caches, bias):
        new_caches = map_structure(lambda x: layers.gather(x, index=parents), old_caches)
        bias = layers.gather(bias, index=parents)
        ones = layers.fill_constant(value=1, shape=[layers.shape(bias)[0], 1], dtype=pre_ids.dtype)
        positions = layers.elementwise_mul(x=ones, y=step, axis=0)
        ranked = predict(pre_ids, positions, memory, bias, new_caches, caches, follow)
        ids, scores, parents = select(pre_ids, pre_scores, *ranked)
        step = layers.increment(x=step, value=1.0, in_place=False)
        layers.array_write(ids, i=step, array=arrays[0])
        layers.array_write(scores, i=step, array=arrays[1])
        return step, ids, scores, parents, new_caches, bias

    state = [step, first_ids, first_scores, parents, caches, bias]
    layers.while_loop(cond=goes_on, body=body, loop_vars=state, is_test=True)


def by_while(first_ids, first_scores, parents, memory, bias, caches, step, limit, arrays):
    def follow(cache, part, newest=None):
        rows = layers.gather(cache[part], index=parents)
        if newest is not None:
            rows = layers.concat([rows, newest], axis=2)
        layers.assign(rows, cache[part])
        return rows

    running = layers.less_than(x=step, y=limit)
    with layers.While(running).block():
        pre_ids, pre_scores = (layers.array_read(array=array, i=step) for array in arrays)
        pre_bias = layers.gather(bias, index=parents)
        ones = layers.fill_constant_batch_size_like(pre_bias, [-1, 1], pre_ids.dtype, 1)
        ranked = predict(pre_ids, ones * step, memory, pre_bias, caches, caches, follow)
        ids, scores, new_parents = select(pre_ids, pre_scores, *ranked)
        layers.increment(x=step, value=1.0, in_place=True)
        layers.array_write(ids, i=step, array=arrays[0])
        layers.array_write(scores, i=step, array=arrays[1])
        layers.assign(new_parents, parents)
        layers.assign(pre_bias, bias)
        alive = layers.logical_not(layers.is_empty(x=ids))
        layers.logical_and(x=layers.less_than(x=step, y=limit), y=alive, out=running)


def run(loop, blank, parent_dtype):
    first_ids = fluid.data("ids", [None, None], "int64", lod_level=2)
    first_scores = fluid.data("scores", [None, 1], "float32", lod_level=2)
    parents = fluid.data("parents", [None], parent_dtype)
    memory = fluid.data("memory", [None, None, MODEL])
    bias = fluid.data("bias", [None, HEADS, None, None])
    step = layers.fill_constant([1], first_ids.dtype, 0, force_cpu=True)
    limit = layers.fill_constant([1], first_ids.dtype, 9, force_cpu=True)
    arrays = [layers.array_write(layers.reshape(first_ids, (-1, 1)), step)]
    arrays.append(layers.array_write(first_scores, step))
    empty = [layers.shape(first_ids)[0], HEADS, 0, WIDTH]
    caches = [
        {
            "k": layers.fill_constant(shape=empty, dtype=memory.dtype, value=0),
            "v": layers.fill_constant_batch_size_like(first_ids, [-1] + empty[1:], "float32", 0),
            "source_k": blank("source_k_%d" % index),
            "source_v": blank("source_v_%d" % index),
        }
        for index in range(2)
    ]
    loop(first_ids, first_scores, parents, memory, bias, caches, step, limit, arrays)
    outputs = layers.beam_search_decode(*arrays, beam_size=BEAM, end_id=END)
    program, exe = fluid.default_main_program().clone(for_test=True), started()
    feed = {
        "ids": one_each(BATCH, START, "int64"),
        "scores": one_each(BATCH, 0, "float32"),
        "parents": np.arange(BATCH, dtype=parent_dtype),
        "memory": noise("memory", [BATCH, SOURCE, MODEL], 3),
        "bias": noise("bias", [BATCH, HEADS, 1, SOURCE]),
    }
    return exe.run(program, feed, [output.name for output in outputs], return_numpy=False)


def unfed(name):
    return fluid.data(name, [None, HEADS, 0, WIDTH])


def unwritten(name):
    return layers.create_tensor(dtype="float32")


def zeros(name):
    return layers.zeros([1, HEADS, 0, WIDTH], "float32")


results = {}
for way in (
    (by_while_loop, unfed, "int32"),
    (by_while_loop, zeros, "int32"),
    (by_while, unwritten, "int32"),
    (by_while, unfed, "int32"),
):
    with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.unique_name.guard():
        results[way[0].__name__ + " " + way[1].__name__] = run(*way)
report(**results)
