from collections import OrderedDict, namedtuple
from dataclasses import dataclass

import numpy as np
import paddle
import pytest

from tests.decoding.running import (
    assert_same,
    constant,
    eager,
    static,
    table_step,
    tiny_logits,
    tiny_state,
    tiny_step,
)

Pair = namedtuple("Pair", "hidden unused")
MEMORY = tiny_state(sources=5)["memory"]
ZEROS = np.zeros_like(MEMORY)
# The sources finish at different steps, and their beams fill at different steps.
OPTIONS = {"n_best": 4, "prefix": [[], [4, 1], [5, 6, 7], [1], []]}


@dataclass(frozen=True)
class Frozen:
    inner: object
    memory: object


def assert_searches_as_the_plain_model(results):
    assert_same(results, eager(tiny_step, tiny_state(sources=5), **OPTIONS))


def test_any_nesting(run):
    def step(ids, state):
        [(pair,), extras] = state.inner
        assert type(extras) is OrderedDict
        logits, hidden = tiny_logits(ids, pair.hidden, state.memory)
        return logits, Frozen([(pair._replace(hidden=hidden),), extras], state.memory)

    extras = OrderedDict(name="model", flags=np.ones([5, 2], "bool"), scale=np.array(2.0))
    state = Frozen([(Pair(ZEROS, None),), extras], MEMORY)
    assert_searches_as_the_plain_model(run(step, state, **OPTIONS))


@pytest.mark.parametrize("axis", [1, -2])
def test_rows_on_another_axis(run, axis):
    def step(ids, state):
        logits, hidden = tiny_logits(ids, state["stack"][0], state["stack"][1])
        return logits, {"stack": paddle.stack([hidden, state["stack"][1]])}

    state = {"stack": np.stack([ZEROS, MEMORY])}
    assert_searches_as_the_plain_model(run(step, state, state_axes={"stack": axis}, **OPTIONS))


def shared_step(ids, state):
    memory = state["encoder"]["memory"]
    beams = paddle.shape(ids)[0] // paddle.shape(memory)[0]
    per_row = paddle.gather(memory, paddle.arange(paddle.shape(ids)[0]) // beams)
    logits, state["hidden"] = tiny_logits(ids, state["hidden"], per_row)
    return logits, state


@pytest.mark.parametrize("part", ["encoder", ("encoder", "memory")])
def test_a_shared_part_has_one_row_for_each_live_source(run, part):
    state = {"hidden": ZEROS, "encoder": {"memory": MEMORY}}
    assert_searches_as_the_plain_model(run(shared_step, state, shared=[part], **OPTIONS))


def test_finished_sources_leave_and_a_shared_part_is_copied_only_then():
    seen = []

    def step(ids, state):
        seen.append((ids.shape[0], state["encoder"]["memory"]))
        return shared_step(ids, state)

    state = {"hidden": ZEROS, "encoder": {"memory": MEMORY}}
    eager(step, state, shared=["encoder"], **OPTIONS)
    assert [(rows, memory.shape[0]) for rows, memory in seen[:3]] == [(5, 5), (16, 4), (12, 3)]
    counts = {memory.shape[0] for _, memory in seen}
    assert len({memory.data_ptr() for _, memory in seen}) == len(counts) < len(seen)


@pytest.mark.parametrize("first_length", [0, 1])
def test_a_cache_that_grows_and_a_part_with_no_rows(run, first_length):
    def step(ids, state):
        cache, memory, position = state
        # Reads what the last step appended, as attention would.
        padded = paddle.concat([paddle.zeros_like(memory)[:, None], cache], axis=1)
        last = paddle.gather(padded, position + first_length, axis=1)[:, 0]
        logits, hidden = tiny_logits(ids, last, memory)
        return logits, (paddle.concat([cache, hidden[:, None]], axis=1), memory, position + 1)

    state = np.zeros([5, first_length, 8], "float32"), MEMORY, np.zeros(1, "int64")
    assert_searches_as_the_plain_model(run(step, state, state_axes={2: None}, **OPTIONS))


def test_a_growing_axis_has_no_fixed_size_in_the_loop_that_is_kept():
    sizes = []

    def step(ids, history):
        sizes.append(history.shape[1])
        return table_step([[0.5, 0.5]] * 2)(ids, paddle.concat([history, ids[:, None]], axis=1))

    static(step, np.zeros([2, 1], "int64"))
    assert sizes == [1, -1]


def test_eager_state_may_start_as_none_and_count_in_python():
    def step(ids, state):
        hidden = state["cache"]["hidden"].T if state["steps"] else constant(ZEROS)
        logits, hidden = tiny_logits(ids, hidden, state["memory"])
        return logits, state | {"cache": {"hidden": hidden.T}, "steps": state["steps"] + 1}

    state = {"cache": None, "steps": 0, "memory": MEMORY}
    results = eager(step, state, state_axes={("cache", "hidden"): 1}, **OPTIONS)
    assert_searches_as_the_plain_model(results)


def test_views_and_tensors_that_want_gradients():
    def step(ids, state):
        logits, state = tiny_step(ids, state)
        return paddle.stack([-logits, logits], axis=1)[:, -1], state

    memory = paddle.to_tensor(np.concatenate([ZEROS, MEMORY], axis=1), stop_gradient=False)
    state = {"hidden": ZEROS, "memory": memory[:, 8:]}
    assert_searches_as_the_plain_model(eager(step, state, **OPTIONS))


def test_an_empty_batch(run):
    assert run(tiny_step, tiny_state(sources=0)) == []


@pytest.mark.parametrize(
    ("extra", "options", "error", "message"),
    [
        (None, {"shared": ["memroy"]}, ValueError, "shared names 'memroy'.*'hidden', 'memory'"),
        (None, {"shared": "memory"}, TypeError, "shared is 'memory'; expected a list"),
        (None, {"state_axes": {"hidden": 2}}, ValueError, r"state\['hidden'\] the axis 2"),
        (None, {"state_axes": {("hidden", 0): 1}}, ValueError, r"state\['hidden'\] has no key 0"),
        (None, {"state_axes": 1}, TypeError, "state_axes is 1"),
        (object(), {}, TypeError, r"state\['extra'\] is of type object"),
        ([7, 8, 9], {}, TypeError, r"state\['extra'\]\[0\] is of type int"),
    ],
)
def test_a_bad_declaration_or_leaf_is_named(run, extra, options, error, message):
    with pytest.raises(error, match=message):
        run(tiny_step, tiny_state() | {"extra": extra}, **options)


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda logits, state: logits, TypeError, r"step returned a tensor.*\(logits, state\)"),
        (lambda logits, state: (state, logits), TypeError, "step returned a value of type dict"),
        (lambda logits, state: (logits[:, None], state), ValueError, r"expected \[rows, vocab\]"),
        (lambda logits, state: (logits.astype("int64"), state), TypeError, "tensor of int64"),
        (lambda logits, state: (logits[:1], state), ValueError, "1 rows at step 0; expected 3"),
    ],
)
def test_a_bad_return_from_step_is_named(run, spoil, error, message):
    with pytest.raises(error, match=message):
        run(lambda ids, state: spoil(*tiny_step(ids, state)), tiny_state())


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (0, lambda ids: 1, "was 0 before step, and 1 after"),
        (None, lambda ids: ids, "was None before step, and a.* int64 tensor"),
        (np.zeros(3, "int32"), lambda ids: ids, "int32 tensor of rank 1 before step.* int64"),
    ],
)
def test_a_static_loop_refuses_a_change_that_it_could_not_carry(before, after, message):
    def step(ids, state):
        logits, state = tiny_step(ids, state)
        return logits, state | {"extra": after(ids)}

    with pytest.raises(ValueError, match=rf"state\['extra'\].*{message}"):
        static(step, tiny_state() | {"extra": before})
