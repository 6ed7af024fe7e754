"""Star imports, layers shared between programs, and several searches for each source."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid.layers import *
from common import END, PLACE, START, one_each, report, started

VOCAB, HIDDEN, STYLES, BEAM = 8, 5, 2, 3
PAIRS = [([3, 2, 7], [4]), ([5], [6, 6, 2]), ([7, 4], [3, 5])]


class Dense:
    def __init__(self, size, act=None):
        self.name, self.size, self.act = fluid.unique_name.generate("Dense"), size, act

    def __call__(self, x):
        weight = fluid.ParamAttr(self.name + ".w", fluid.initializer.Uniform(-0.1, 0.1))
        return fc(x, self.size, len(x.shape) - 1, weight, self.name + ".b", self.act, self.name)


GATES, STEP_GATES, OUTPUT = Dense(3 * HIDDEN), Dense(3 * HIDDEN), Dense(VOCAB, "softmax")
STYLE = [Dense(HIDDEN, "tanh") for _ in np.arange(STYLES)]


def embed(ids):
    return embedding(ids, [VOCAB, HIDDEN], padding_idx=VOCAB - 1, param_attr="table")


def encode(name):
    words = data(name=name, shape=[1], dtype="int64", lod_level=1)
    memory = dynamic_gru(GATES(embed(words)), HIDDEN, "gru_w", "gru_b", origin_mode=True)
    return memory, sequence_last_step(memory) + sequence_first_step(memory)


def advance(vector, before, memory):
    energy = reduce_sum(memory * sequence_expand_as(x=before, y=memory), dim=1, keep_dim=True)
    shares = sequence_softmax(lod_reset(energy, memory))
    context = sequence_pool(elementwise_mul(memory, reshape(shares, [-1]), axis=0), "sum")
    gates = STEP_GATES(concat([vector, context], axis=1))
    return gru_unit(gates, before, 3 * HIDDEN, "cell_w", "cell_b", origin_mode=True)[0]


def training():
    (memory, summary), (_, reply) = encode("post"), encode("reply")
    styles = stack([style(summary) for style in STYLE], axis=1)
    fit = squeeze(matmul(styles, unsqueeze(reply, axes=[2])), axes=[2])
    soft = softmax(
        fit - log(0 - log(uniform_random_batch_size_like(fit, [-1, STYLES], min=0.5, max=0.500001)))
    )
    hard = one_hot(unsqueeze(argmax(soft, axis=1), axes=[1]), STYLES) - soft
    hard.stop_gradient = True
    first = squeeze(matmul(unsqueeze(hard + soft, axes=[1]), styles), axes=[1])
    vectors = embed(data("given", [1], dtype="int64", lod_level=1))
    rnn = DynamicRNN()
    with rnn.block():
        vector, before = rnn.step_input(vectors), rnn.memory(init=first, need_reorder=True)
        state = advance(vector, before, rnn.static_input(memory))
        rnn.update_memory(before, state)
        rnn.output(state, vector)
    states, _ = rnn()
    costs = cross_entropy(OUTPUT(dropout(states, 0.0)), data("wanted", [1], True, "int64", 1))
    wrong = reduce_sum(summary * reverse(reply, axis=0), dim=1, keep_dim=True)
    zero = fill_constant_batch_size_like(wrong, [-1, 1], "float32", 0)
    loss = mean(sequence_pool(costs, "sum")) + mean(sigmoid_cross_entropy_with_logits(wrong, zero))
    return loss, exp(mean(costs))


def decoding():
    memory, summary = encode("post")
    first_ids, first_scores = data("ids", [1], True, "int64", 2), data("scores", [1], lod_level=2)
    styles = concat([style(summary) for style in STYLE], axis=1)
    each = sequence_reshape(lod_reset(styles, data("rows", [-1], False, "int32")), HIDDEN)
    memory = sequence_expand(memory, each)
    state = lod_reset(each, first_ids)
    step, limit = zeros([1], "int64", force_cpu=True), fill_constant([1], "int64", 7)
    arrays = [array_write(x, step, create_array(x.dtype)) for x in (first_ids, first_scores)]
    states, memories = array_write(state, step), array_write(memory, step)
    running = less_than(x=step, y=limit)
    with While(running).block():
        pre_ids, pre_scores = (array_read(array, step) for array in arrays)
        memory = array_read(memories, step)
        state = advance(embed(pre_ids), array_read(states, step), memory)
        probs = OUTPUT(state) * (1 - one_hot(pre_ids, VOCAB)) + 1e-9
        with Switch() as switch:
            with switch.case(less_than(step, fill_constant([1], "int64", 2))):
                ends = fill_constant_batch_size_like(
                    reshape(probs, [-1, 1, VOCAB]) + 0, [-1, 1], "int64", END
                )
                assign(elementwise_mul(probs, 1 - 0.99 * one_hot(ends, VOCAB)[0]), probs)
        best, candidates = topk(probs, k=BEAM)
        length = cast(step, "float32")
        totals = elementwise_add(log(best), reshape(pre_scores * length, [-1]), axis=0)
        totals = lod_reset(elementwise_div(totals, length + 1), pre_ids)
        ids, scores = beam_search(pre_ids, pre_scores, candidates, totals, BEAM, END, level=0)
        with Switch() as switch:
            with switch.case(is_empty(ids)):
                fill_constant([1], "bool", 0, force_cpu=True, out=running)
            with switch.default():
                increment(step, 1)
                array_write(ids, step, arrays[0])
                array_write(scores, step, arrays[1])
                array_write(sequence_expand(state, scores), step, states)
                array_write(sequence_expand(memory, scores), step, memories)
                less_than(step, limit, cond=running)
    return beam_search_decode(*arrays, beam_size=BEAM, end_id=END)


startup, train_program, decode_program = (fluid.Program() for _ in "123")
with fluid.program_guard(train_program, startup):
    metrics = training()
    eval_program = train_program.clone(for_test=True)
    fluid.clip.set_gradient_clip(fluid.clip.GradientClipByGlobalNorm(1.0), program=train_program)
    getattr(fluid.optimizer, "Adam")(learning_rate=0.05).minimize(metrics[0])
with fluid.program_guard(decode_program, startup):
    outputs = decoding()
exe = started(train_program, startup)
feeder = fluid.DataFeeder(["post", "reply", "given", "wanted"], PLACE, train_program)
feed = feeder.feed([(post, reply, [START] + reply, reply + [END]) for post, reply in PAIRS])
steps = [exe.run(program, feed, metrics) for program in [train_program, eval_program] * 3]
feed = {
    "post": fluid.create_lod_tensor([post for post, _ in PAIRS], [[3, 1, 2]], PLACE),
    "rows": np.arange(4, dtype="int32"),
    "ids": one_each(3 * STYLES, START, "int64"),
    "scores": one_each(3 * STYLES, 0, "float32"),
}
ids, scores = exe.run(decode_program, feed, outputs, return_numpy=False)
report(steps=steps, ids=ids, scores=scores, lengths=ids.recursive_sequence_lengths())
