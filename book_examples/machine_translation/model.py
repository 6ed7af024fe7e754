"""A GRU encoder and a GRU decoder with attention, written as fluid 1.x programs were.

Training and search are two programs. They share weights by giving their parameters the same names.
"""

from corpus import END

import paddle_beam.fluid as fluid
from paddle_beam.fluid import layers


def sequence_of_ids(name):
    """A batch is one column of ids with no padding. Its LoD says where each sentence starts."""
    return layers.data(name, shape=[1], dtype="int64", lod_level=1)


def project(x, size, name):
    return layers.fc(x, size, param_attr=name, bias_attr=False)


class Translator:
    def __init__(self, source_words, target_words, hidden):
        self.source_words, self.target_words, self.hidden = source_words, target_words, hidden

    def embed(self, ids, words, name):
        table = fluid.ParamAttr(name, initializer=fluid.initializer.Normal(scale=0.5))
        return layers.embedding(ids, [words, self.hidden], param_attr=table)

    def encode(self):
        """Read the source both ways. Return a row for each word, its key, and the first state."""
        vectors = self.embed(sequence_of_ids("source"), self.source_words, "source_table")
        forward, backward = (
            layers.dynamic_gru(
                project(vectors, 3 * self.hidden, f"{name}_input"),
                self.hidden,
                param_attr=f"{name}_weight",
                bias_attr=f"{name}_bias",
                is_reverse=name == "backward",
            )
            for name in ("forward", "backward")
        )
        memory = layers.concat([forward, backward], axis=1)
        state = layers.tanh(project(layers.sequence_first_step(backward), self.hidden, "summary"))
        return memory, project(memory, self.hidden, "key"), state

    def advance(self, ids, state, memory, keys):
        """One step of the decoder. Row i of `state` attends to sequence i of `memory`."""
        queries = layers.sequence_expand(project(state, self.hidden, "query"), keys)
        weights = layers.sequence_softmax(project(layers.tanh(keys + queries), 1, "energy"))
        weighted = layers.elementwise_mul(memory, layers.reshape(weights, [-1]), axis=0)
        context = layers.sequence_pool(weighted, "sum")
        vectors = self.embed(ids, self.target_words, "target_table")
        gates = project(layers.concat([vectors, context], axis=1), 3 * self.hidden, "cell_input")
        state, _, _ = layers.gru_unit(gates, state, 3 * self.hidden, "cell_weight", "cell_bias")
        return state

    def logits(self, state):
        return layers.fc(state, self.target_words, param_attr="output", bias_attr="output_bias")

    def loss(self):
        """The decoder reads the true "target" and must predict "label", which is one word ahead."""
        memory, keys, first_state = self.encode()
        target, label = sequence_of_ids("target"), sequence_of_ids("label")
        rnn = layers.DynamicRNN()
        with rnn.block():
            ids = rnn.step_input(target)
            previous = rnn.memory(init=first_state, need_reorder=True)
            state = self.advance(ids, previous, rnn.static_input(memory), rnn.static_input(keys))
            rnn.update_memory(previous, state)
            rnn.output(state)
        return layers.mean(layers.softmax_with_cross_entropy(self.logits(rnn()), label))

    def search(self, beam_size, max_length):
        """Return the ids and scores of each source's hypotheses, best first."""
        memory, keys, state = self.encode()
        first_ids = layers.data("first_ids", shape=[1], dtype="int64", lod_level=2)
        first_scores = layers.data("first_scores", shape=[1], dtype="float32", lod_level=2)
        step = layers.zeros([1], "int64")
        limit = layers.fill_constant([1], "int64", max_length)
        all_ids = layers.array_write(first_ids, step)
        all_scores = layers.array_write(first_scores, step)

        running = layers.less_than(step, limit)
        with layers.While(running).block():
            pre_ids = layers.array_read(all_ids, step)
            pre_scores = layers.array_read(all_scores, step)
            new_state = self.advance(pre_ids, state, memory, keys)
            probabilities = layers.softmax(self.logits(new_state))
            best, candidates = layers.topk(probabilities, min(beam_size, self.target_words))
            totals = layers.elementwise_add(
                layers.log(best), layers.reshape(pre_scores, [-1]), axis=0
            )
            totals = layers.lod_reset(totals, pre_ids)
            ids, scores = layers.beam_search(
                pre_ids, pre_scores, candidates, totals, beam_size, END
            )

            layers.increment(step)
            layers.array_write(ids, step, all_ids)
            layers.array_write(scores, step, all_scores)
            alive = layers.logical_not(layers.is_empty(ids))
            layers.logical_and(alive, layers.less_than(step, limit), out=running)
            # The LoD of `scores` counts each prefix's children: copy its state and source for each.
            with layers.Switch() as switch, switch.case(alive):
                for new, old in (new_state, state), (memory, memory), (keys, keys):
                    layers.assign(layers.sequence_expand(new, scores), old)
        return layers.beam_search_decode(all_ids, all_scores, beam_size, END)
