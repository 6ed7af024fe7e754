"""Train with sparse embeddings, then decode in a loop that a Switch ends, in scopes of their own."""

import contextlib
import tempfile

import paddle.fluid as fluid
import paddle.fluid.layers as pd
from common import END, PLACE, START, one_each, report, started

VOCAB, EMBED, HIDDEN, BEAM = 9, 4, 5, 2
SOURCES = [[3, 7, 2, 8], [5, 2, 2], [6, 4], [8]]


@contextlib.contextmanager
def afresh():
    with fluid.scope_guard(fluid.core.Scope()), fluid.unique_name.guard():
        with fluid.program_guard(fluid.Program(), fluid.Program()):
            yield


def words(name):
    return pd.data(name=name, shape=[1], dtype="int64", lod_level=1)


def embed(ids):
    table = fluid.ParamAttr(name="table")
    return pd.embedding(ids, size=[VOCAB, EMBED], dtype="float32", is_sparse=True, param_attr=table)


def encode():
    gates = pd.fc(input=embed(words("source")), size=HIDDEN * 4, act="tanh")
    return pd.sequence_last_step(input=pd.dynamic_lstm(input=gates, size=HIDDEN * 4)[0])


def train(folder):
    summary, vectors = encode(), embed(words("target"))
    rnn = pd.DynamicRNN()
    with rnn.block():
        vector, before = rnn.step_input(vectors), rnn.memory(init=summary)
        state = pd.fc(input=[before, vector], size=HIDDEN, act="tanh")
        probs = pd.fc(input=state, size=VOCAB, act="softmax")
        rnn.update_memory(before, state)
        rnn.output(probs)
    loss = pd.mean(pd.cross_entropy(input=rnn(), label=words("label")))
    decay = fluid.regularizer.L2DecayRegularizer(regularization_coeff=0.1)
    fluid.optimizer.Adagrad(learning_rate=0.1, regularization=decay).minimize(loss)
    main, exe = fluid.framework.default_main_program(), started()
    fields = [main.global_block().var(name) for name in ("source", "target", "label")]
    batch = [(row, [START] + row, row + [END]) for row in SOURCES]
    feeder = fluid.DataFeeder(fields, PLACE)
    losses = [exe.run(main, feed=feeder.feed(batch), fetch_list=[loss]) for _ in range(4)]
    fluid.io.save_persistables(exe, folder)
    return losses


def decode(folder, most_steps):
    summary = encode()
    limit = pd.fill_constant(shape=[1], dtype="int64", value=most_steps)
    step = pd.zeros(shape=[1], dtype="int64", force_cpu=True)
    states, all_ids, all_scores = map(pd.create_array, ["float32", "int64", "float32"])
    pd.array_write(summary, array=states, i=step)
    pd.array_write(pd.data("ids", [1], dtype="int64", lod_level=2), array=all_ids, i=step)
    pd.array_write(pd.data("scores", [1], lod_level=2), array=all_scores, i=step)
    running = pd.less_than(x=step, y=limit)
    with pd.While(cond=running).block():
        pre_ids, before = pd.array_read(all_ids, step), pd.array_read(states, step)
        pre_scores = pd.array_read(all_scores, step)
        before = pd.sequence_expand(before, pre_scores)
        state = pd.fc(input=[before, embed(pre_ids)], size=HIDDEN, act="tanh")
        probs = pd.fc(input=pd.lod_reset(x=state, y=pre_scores), size=VOCAB, act="softmax")
        best, candidates = pd.topk(probs, k=BEAM)
        totals = pd.elementwise_add(x=pd.log(best), y=pd.reshape(pre_scores, shape=[-1]), axis=0)
        ids, scores = pd.beam_search(pre_ids, pre_scores, candidates, totals, BEAM, END, level=0)
        with pd.Switch() as switch:
            with switch.case(pd.is_empty(ids)):
                pd.fill_constant(shape=[1], value=0, dtype="bool", out=running)
            with switch.default():
                pd.increment(x=step, value=1, in_place=True)
                for item, array in (state, states), (ids, all_ids), (scores, all_scores):
                    pd.array_write(item, array=array, i=step)
                alive = pd.logical_not(pd.is_empty(x=ids))
                pd.logical_and(x=pd.less_than(x=step, y=limit), y=alive, out=running)
    outputs = pd.beam_search_decode(ids=all_ids, scores=all_scores, beam_size=BEAM, end_id=END)
    exe = fluid.Executor(PLACE)
    exe.run(fluid.default_startup_program())
    fluid.io.load_persistables(executor=exe, dirname=folder)
    feeder = fluid.DataFeeder(["source"], PLACE)
    results = []
    for batch in SOURCES, SOURCES[1:2]:
        feed = feeder.feed(map(lambda row: [row], batch))
        feed["ids"] = one_each(len(batch), START, "int64")
        feed["scores"] = one_each(len(batch), 1.0, "float32")
        results.append(exe.run(feed=feed, fetch_list=[*outputs, step], return_numpy=False))
    return results


with tempfile.TemporaryDirectory() as folder:
    with afresh():
        losses = train(folder)
    with afresh():
        short = decode(folder, 2)
    with afresh():
        report(losses=losses, short=short, long=decode(folder, 25))
