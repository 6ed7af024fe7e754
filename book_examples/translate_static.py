"""English to German in one static program: `beam_search` in a `while_loop`, and then
`beam_search_decode`. The model is t5-small, with its key/value cache.

    python book_examples/translate_static.py "The house is small." "Thank you."
"""

import sys

import numpy as np
import paddle
from paddle.tensor import array_read, array_write

import paddle_beam


def build_search(model, source_ids, source_lengths, beam_size: int, max_length: int):
    """Adds the whole search to the current program, and returns its hypotheses' ids and scores."""
    slots, cache = model.encode(source_ids, source_lengths)

    # Ids and scores go round the loop in tensor arrays. An array keeps their LoD, which says whose
    # rows are whose, and `beam_search_decode` wants every step anyway.
    step = paddle.zeros([1], "int64")
    start_ids, start_scores = paddle_beam.start_beams(paddle.shape(slots)[0], model.start_id)
    step_ids, step_scores = array_write(start_ids, step), array_write(start_scores, step)

    def goes_on(step, step_ids, step_scores, slots, cache):
        # A source whose prefixes have all ended emits no rows.
        return paddle.logical_and(step < max_length, paddle.shape(slots)[:1] > 0)

    def advance(step, step_ids, step_scores, slots, cache):
        pre_ids, pre_scores = array_read(step_ids, step), array_read(step_scores, step)
        logits, slots, cache = model.decode(pre_ids.reshape([-1]), slots, cache)
        ids, scores, parents = paddle_beam.beam_search(
            pre_ids,
            pre_scores,
            None,  # No top-k is needed first: a candidate's id is its column.
            paddle.nn.functional.softmax(logits),
            beam_size,
            model.end_id,
            is_accumulated=False,
            return_parent_idx=True,
        )
        step = step + 1
        array_write(ids, step, step_ids)
        array_write(scores, step, step_scores)
        # Each selected row carries on from its parent's state.
        return step, step_ids, step_scores, paddle.gather(slots, parents), cache

    _, step_ids, step_scores, _, _ = paddle.static.nn.while_loop(
        goes_on, advance, [step, step_ids, step_scores, slots, cache]
    )
    return paddle_beam.beam_search_decode(step_ids, step_scores, beam_size, model.end_id)


class StaticTranslator:
    """Builds the program once, and runs it on batches of any size."""

    def __init__(self, name="google-t5/t5-small", beam_size: int = 4, max_length: int = 128):
        paddle.enable_static()
        self.program = paddle.static.Program()
        with paddle.static.program_guard(self.program):
            self.model = paddle_beam.T5(name)
            self.inputs = [paddle.static.data(key, [None], "int64") for key in ("ids", "lengths")]
            self.ids, self.scores = build_search(self.model, *self.inputs, beam_size, max_length)
        self.executor = paddle.static.Executor(paddle.CPUPlace())

    def translate(self, sentences: list[str]) -> list[str]:
        vocabulary = self.model.vocabulary
        sources = [vocabulary.encode(f"translate English to German: {s}") for s in sentences]
        feed = {"ids": np.concatenate(sources), "lengths": np.array([len(s) for s in sources])}
        (ids,) = self.executor.run(self.program, feed, [self.ids], return_numpy=False)
        # For each source, its hypotheses, best first; for each of those, its tokens.
        return [vocabulary.decode(found[0]) for found in paddle_beam.to_nested_lists(ids)]


if __name__ == "__main__":
    print(*StaticTranslator().translate(sys.argv[1:] or ["The house is small."]), sep="\n")
