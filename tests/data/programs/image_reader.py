"""Convolutions read an image for a decoder with attention. One program trains, its clone tests."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from common import END, START, noise, one_each, report, sequences, started

CLASSES, HIDDEN = 7, 5
LABELS = [[3, 2], [4, 5, 6, 2], [5]]


def encode(is_test):
    pixels = fluid.data(name="pixels", shape=[None, 1, 8, 13], dtype="float32")
    x = layers.conv2d(input=pixels, num_filters=3, filter_size=3, padding=1, bias_attr=False)
    x = layers.batch_norm(input=x, act="relu", is_test=is_test)
    x = layers.pool2d(input=x, pool_size=2, pool_type="max", pool_stride=2, ceil_mode=True)
    columns = layers.im2sequence(input=x, stride=[1, 1], filter_size=[x.shape[2], 1])
    slow = fluid.ParamAttr(learning_rate=2.0)
    both_ways = [
        layers.dynamic_gru(
            input=layers.fc(input=columns, size=HIDDEN * 3, bias_attr=False),
            size=HIDDEN,
            bias_attr=slow,
            is_reverse=backwards,
            candidate_activation="relu",
        )
        for backwards in (False, True)
    ]
    memory = layers.concat(input=both_ways, axis=1)
    keys = layers.fc(input=memory, size=HIDDEN, bias_attr=False)
    first = layers.sequence_pool(input=both_ways[1], pool_type="first")
    return memory, keys, layers.fc(input=first, size=HIDDEN, bias_attr=False, act="relu")


def attend(memory, keys, state):
    query = layers.sequence_expand(x=layers.fc(state, HIDDEN, bias_attr=False), y=keys)
    energy = layers.fc(layers.tanh(x=keys + query), size=1, act=None, bias_attr=False)
    shares = layers.reshape(x=layers.sequence_softmax(input=energy), shape=[-1])
    return layers.sequence_pool(layers.elementwise_mul(x=memory, y=shares, axis=0), "sum")


def advance(context, vector, state):
    gates = [layers.fc(x, HIDDEN * 3, bias_attr=False) for x in (context, vector)]
    return layers.gru_unit(input=gates[0] + gates[1], hidden=state, size=HIDDEN * 3)[0]


def train():
    given, wanted = (fluid.data(name, [None, 1], "int32", 1) for name in ("given", "wanted"))
    memory, keys, first = encode(False)
    vectors = layers.embedding(layers.cast(x=given, dtype="int64"), size=[CLASSES, 4])
    rnn = layers.DynamicRNN()
    with rnn.block():
        vector = rnn.step_input(vectors)
        memory, keys = rnn.static_input(memory), rnn.static_input(keys)
        before = rnn.memory(init=first, need_reorder=True)
        state = advance(attend(memory, keys, before), vector, before)
        rnn.update_memory(before, state)
        rnn.output(layers.fc(input=state, size=CLASSES, bias_attr=True, act="softmax"))
    probs = rnn()
    _, guesses = layers.topk(input=probs, k=1)
    loss = layers.reduce_sum(layers.cross_entropy(probs, layers.cast(x=wanted, dtype="int64")))
    test_program = fluid.default_main_program().clone(for_test=True)
    fluid.clip.set_gradient_clip(fluid.clip.GradientClipByGlobalNorm(5.0))
    rate = layers.piecewise_decay([2], [1.0, 0.1])
    fluid.optimizer.Adadelta(learning_rate=rate, epsilon=1e-6, rho=0.9).minimize(loss)
    exe = started(scale=0.5)
    feed = {
        "pixels": noise("pixels", [3, 1, 8, 13]),
        "given": sequences([[START] + row for row in LABELS], "int32"),
        "wanted": sequences([row + [END] for row in LABELS], "int32"),
    }
    losses = [exe.run(feed=feed, fetch_list=[loss.name, rate]) for _ in range(4)]
    return losses, exe.run(test_program, feed, [loss, guesses], return_numpy=False)


def decode():
    memory, keys, first = encode(True)
    step = layers.zeros(shape=[1], dtype="int64", force_cpu=True)
    limit = layers.fill_constant(shape=[1], dtype="int64", value=6)
    states = layers.array_write(first, step, layers.create_array("float32"))
    all_ids = layers.array_write(fluid.data("ids", [None, 1], "int64", 2), step)
    all_scores = layers.array_write(fluid.data("scores", [None, 1], "float32", 2), step)
    running = layers.less_than(x=step, y=limit)
    with layers.While(cond=running).block():
        pre_ids, pre_scores = layers.array_read(all_ids, step), layers.array_read(all_scores, step)
        before = layers.array_read(states, step)
        vector = layers.embedding(pre_ids, size=[CLASSES, 4])
        context = layers.sequence_expand(attend(memory, keys, before), pre_scores)
        state = advance(context, vector, layers.sequence_expand(before, pre_scores))
        probs = layers.fc(layers.lod_reset(x=state, y=pre_scores), CLASSES, act="softmax")
        best, candidates = layers.topk(probs, k=1)
        totals = layers.elementwise_add(layers.log(best), layers.reshape(pre_scores, [-1]), axis=0)
        ids, scores = layers.beam_search(pre_ids, pre_scores, candidates, totals, 1, END)
        layers.increment(x=step, value=1, in_place=True)
        for item, array in (state, states), (ids, all_ids), (scores, all_scores):
            layers.array_write(item, array=array, i=step)
        alive = layers.logical_not(layers.is_empty(x=ids))
        layers.logical_and(x=layers.less_than(x=step, y=limit), y=alive, out=running)
    outputs = layers.beam_search_decode(all_ids, all_scores, 1, END)
    feed = {"ids": one_each(1, START, "int64"), "scores": one_each(1, 1, "float32")}
    exe = fluid.Executor(fluid.CPUPlace())
    return [
        exe.run(feed=dict(feed, pixels=image[np.newaxis]), fetch_list=outputs, return_numpy=False)
        for image in noise("pixels", [3, 1, 8, 13])
    ]


trained = train()
with fluid.program_guard(fluid.Program(), fluid.Program()), fluid.unique_name.guard():
    report(trained=trained, decoded=decode())
