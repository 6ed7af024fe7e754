"""The programs that fluid.py times. This is Python 3.7 and fluid 1.8 code, run unedited on both.

It builds one program, and then for each number on its input runs it that often and prints a line
of JSON. Seeded initializers give both sides the same weights.
"""

import json
import sys
import time

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

MODEL, TASK = sys.argv[1:3]
VOCABULARY, HIDDEN, BATCH, LENGTH = map(int, sys.argv[3:7])
BEAM, START, END = 4, 0, 1


def weights(name, scale=0.1):
    initializer = fluid.initializer.Uniform(-scale, scale, seed=sum(name.encode()) * 7919)
    return fluid.ParamAttr(name, initializer)


def project(x, size, name):
    return layers.fc(x, size, param_attr=weights(name), bias_attr=False)


def embed(ids, name):
    return layers.embedding(ids, [VOCABULARY, HIDDEN], param_attr=weights(name, 1.0))


def predict(state):
    return layers.fc(state, VOCABULARY, param_attr=weights("output", 0.5), act="softmax")


def sequence_of_ids(name):
    return layers.data(name, [1], dtype="int64", lod_level=1)


def encode_lstm():
    gates = project(embed(sequence_of_ids("source"), "source_table"), 4 * HIDDEN, "gates")
    hidden, _ = layers.dynamic_lstm(gates, 4 * HIDDEN, param_attr=weights("lstm"))
    return layers.sequence_last_step(hidden), []


def advance_lstm(vectors, state):
    attrs = [weights("state"), weights("word")]
    return layers.fc([state, vectors], HIDDEN, param_attr=attrs, act="tanh")


def encode_attention():
    vectors = embed(sequence_of_ids("source"), "source_table")
    both_ways = [
        layers.dynamic_gru(
            project(vectors, 3 * HIDDEN, name + "_input"),
            HIDDEN,
            param_attr=weights(name),
            is_reverse=name == "backward",
        )
        for name in ("forward", "backward")
    ]
    memory = layers.concat(both_ways, axis=1)
    return layers.sequence_first_step(both_ways[1]), [memory, project(memory, HIDDEN, "key")]


def advance_attention(vectors, state, memory, keys):
    queries = layers.sequence_expand(project(state, HIDDEN, "query"), keys)
    shares = layers.sequence_softmax(project(layers.tanh(keys + queries), 1, "energy"))
    weighted = layers.elementwise_mul(memory, layers.reshape(shares, [-1]), axis=0)
    context = layers.sequence_pool(weighted, "sum")
    gates = project(vectors, 3 * HIDDEN, "word") + project(context, 3 * HIDDEN, "context")
    return layers.gru_unit(gates, state, 3 * HIDDEN, weights("cell"))[0]


encode, advance = {
    "lstm": (encode_lstm, advance_lstm),
    "attention": (encode_attention, advance_attention),
}[MODEL]


def train():
    first_state, sources = encode()
    vectors = embed(sequence_of_ids("target"), "target_table")
    rnn = layers.DynamicRNN()
    with rnn.block():
        words = rnn.step_input(vectors)
        previous = rnn.memory(init=first_state, need_reorder=True)
        state = advance(words, previous, *map(rnn.static_input, sources))
        rnn.update_memory(previous, state)
        rnn.output(predict(state))
    loss = layers.mean(layers.cross_entropy(rnn(), sequence_of_ids("label")))
    fluid.optimizer.Adam(1e-4).minimize(loss)
    return [loss]


def decode():
    state, sources = encode()
    step = layers.zeros([1], "int64", force_cpu=True)
    limit = layers.fill_constant([1], "int64", LENGTH)
    all_ids = layers.array_write(layers.data("first_ids", [1], dtype="int64", lod_level=2), step)
    all_scores = layers.array_write(layers.data("first_scores", [1], lod_level=2), step)
    running = layers.less_than(step, limit)
    with layers.While(running).block():
        pre_ids, pre_scores = layers.array_read(all_ids, step), layers.array_read(all_scores, step)
        new_state = advance(embed(pre_ids, "target_table"), state, *sources)
        best, candidates = layers.topk(predict(new_state), BEAM)
        totals = layers.elementwise_add(layers.log(best), layers.reshape(pre_scores, [-1]), axis=0)
        totals = layers.lod_reset(totals, pre_ids)
        ids, scores = layers.beam_search(pre_ids, pre_scores, candidates, totals, BEAM, END)
        layers.increment(step)
        layers.array_write(ids, step, all_ids)
        layers.array_write(scores, step, all_scores)
        layers.assign(layers.sequence_expand(new_state, scores), state)
        for source in sources:
            layers.assign(layers.sequence_expand(source, scores), source)
        alive = layers.logical_not(layers.is_empty(ids))
        layers.logical_and(alive, layers.less_than(step, limit), out=running)
    return list(layers.beam_search_decode(all_ids, all_scores, BEAM, END))


def make_feed(place):
    """Sentences of between half of LENGTH and all of it."""
    random = np.random.RandomState(0)
    samples = []
    for length in random.permutation(np.linspace(LENGTH // 2, LENGTH, BATCH).astype(int)):
        source, words = (random.randint(2, VOCABULARY, length).tolist() for _ in range(2))
        ends = ([START] + words[:-1], words) if TASK == "train" else ([[START]], [[0.0]])
        samples.append((source, *ends))
    names = ["target", "label"] if TASK == "train" else ["first_ids", "first_scores"]
    return fluid.DataFeeder(["source", *names], place).feed(samples)


def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) / 1024 for line in status if line.startswith(field))


def main():
    imported = megabytes("VmRSS")
    outputs = train() if TASK == "train" else decode()
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    feed = make_feed(fluid.CPUPlace())
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            results = executor.run(feed=feed, fetch_list=outputs, return_numpy=False)
        report = {
            "seconds": (time.perf_counter() - start) / int(line),
            "answer": [np.array(result).tolist() for result in results],
            "imported": imported,
            "resident": megabytes("VmRSS"),
            "peak": megabytes("VmHWM"),
        }
        print(json.dumps(report), flush=True)


main()
