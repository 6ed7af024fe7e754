"""A StaticRNN over padded words attends to frames with a LoD. The decoder overwrites those."""

import paddle.fluid as fluid
from paddle.fluid import ParamAttr, layers
from common import END, START, noise, one_each, report, sequences, started

VOCAB, HIDDEN, BEAM = 8, 5, 3
CAPTIONS = [[3, 2], [4, 5, 6, 2], [7]]
FRAMES = [noise(str(count), [count, 6]) for count in (3, 1, 4)]


def dense(x, size, name, act=None):
    weight = ParamAttr(
        name,
        regularizer=fluid.regularizer.L2Decay(0.01),
        initializer=fluid.initializer.NormalInitializer(scale=0.02),
    )
    return layers.fc(x, size, param_attr=weight, bias_attr=False, act=act)


def encode():
    frames = layers.data("frames", [6], lod_level=1)
    memory = layers.dynamic_gru(dense(frames, 3 * HIDDEN, "in"), HIDDEN, "gru_w", "gru_b", True)
    first = dense(layers.sequence_pool(memory, "first"), HIDDEN, "first", "relu")
    return memory, dense(memory, HIDDEN, "keys"), first


def advance(vector, before, memory, keys):
    query = layers.sequence_expand(x=dense(before, HIDDEN, "query"), y=keys)
    energy = dense(layers.elementwise_add(keys, query), 1, "energy", "tanh")
    shares = layers.reshape(layers.sequence_softmax(energy, use_cudnn=False), [-1])
    context = layers.sequence_pool(layers.elementwise_mul(memory, shares, axis=0), "sum")
    gates = dense(context, 3 * HIDDEN, "context") + dense(vector, 3 * HIDDEN, "word")
    state, _, _ = layers.gru_unit(gates, before, 3 * HIDDEN, "cell_w", "cell_b")
    return state, dense(state, VOCAB, "output", "softmax")


def train():
    memory, keys, first = encode()
    given, wanted = (layers.data(name, [1], True, "int64", 1) for name in ("given", "wanted"))
    zero = layers.assign(noise("padding", [1], 0))
    padded, lengths = layers.sequence_pad(layers.embedding(given, [VOCAB, 4], param_attr="t"), zero)
    lengths.stop_gradient = True
    by_time = layers.transpose(padded, [1, 0, 2])
    rnn = layers.StaticRNN()
    with rnn.step():
        vector, before = rnn.step_input(by_time), rnn.memory(init=first)
        state, probs = advance(vector, before, memory, keys)
        rnn.update_memory(before, state)
        rnn.step_output(probs)
    probs = layers.sequence_unpad(x=layers.transpose(rnn(), [1, 0, 2]), length=lengths)
    loss = layers.mean(layers.cross_entropy(probs, wanted))
    fluid.optimizer.Adam(0.05).minimize(loss)
    exe = started()
    feed = {
        "frames": sequences(FRAMES, "float32"),
        "given": sequences([[START] + row for row in CAPTIONS]),
        "wanted": sequences([row + [END] for row in CAPTIONS]),
    }
    return [exe.run(feed=feed, fetch_list=[loss, probs], return_numpy=False) for _ in range(4)]


def decode():
    memory, keys, state = encode()
    step, limit = layers.zeros([1], "int64", True), layers.fill_constant([1], "int64", 12)
    all_ids = layers.array_write(layers.data("ids", [1], True, "int64", 2), step)
    all_scores = layers.array_write(layers.data("scores", [1], lod_level=2), step)
    running = layers.less_than(step, limit)
    with layers.While(running).block():
        pre_ids, pre_scores = layers.array_read(all_ids, step), layers.array_read(all_scores, step)
        vector = layers.embedding(pre_ids, [VOCAB, 4], param_attr="t")
        new_state, probs = advance(vector, state, memory, keys)
        best, candidates = layers.topk(probs, k=BEAM)
        totals = layers.elementwise_add(layers.log(best), layers.reshape(pre_scores, [-1]), axis=0)
        totals = layers.lod_reset(x=totals, y=pre_ids)
        ids, scores = layers.beam_search(pre_ids, pre_scores, candidates, totals, BEAM, END)
        layers.increment(step)
        layers.array_write(ids, step, all_ids)
        layers.array_write(scores, step, all_scores)
        for new, old in (new_state, state), (memory, memory), (keys, keys):
            layers.assign(layers.sequence_expand(new, scores), old)
        alive = layers.logical_not(layers.is_empty(ids))
        layers.logical_and(layers.less_than(step, limit), alive, out=running)
    outputs = layers.beam_search_decode(all_ids, all_scores, BEAM, END)
    feed = {"ids": one_each(3, START, "int64"), "scores": one_each(3, 0, "float32")}
    feed["frames"] = sequences(FRAMES, "float32")
    return fluid.Executor(fluid.CPUPlace()).run(None, feed, list(outputs), return_numpy=False)


trained = train()
with fluid.program_guard(fluid.Program(), fluid.Program()):
    report(trained=trained, decoded=decode())
