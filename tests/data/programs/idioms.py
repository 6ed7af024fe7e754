"""Small things that old scripts do. Each case builds and runs programs of its own."""

import contextlib
import copy

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers as L
from common import PLACE, noise, report, sequences, started

CASES = {}
LOD_TENSOR = fluid.core.VarDesc.VarType.LOD_TENSOR


def case(function):
    CASES[function.__name__] = function
    return function


def run(*targets, **feed):
    return started().run(feed=feed, fetch_list=list(targets), return_numpy=False)


def number(value, dtype="int64"):
    return L.fill_constant([1], dtype, value)


def table(name, *shape):
    return L.assign(noise(name, shape))


@contextlib.contextmanager
def repeat(times):
    step, limit = number(0), times if isinstance(times, fluid.Variable) else number(times)
    running = L.less_than(step, limit)
    with L.While(running).block():
        yield step
        L.less_than(L.increment(step), limit, cond=running)


def ragged(name="x", lengths=(2, 4, 1), width=3):
    rows = [noise(name + str(index), [length, width]) for index, length in enumerate(lengths)]
    return L.data(name, [width], lod_level=1), {name: sequences(rows, "float32")}


def trained(loss, *others, **feed):
    fluid.optimizer.SGD(0.5).minimize(loss)
    exe = started()
    return [exe.run(feed=feed, fetch_list=[loss, *others], return_numpy=False) for _ in range(3)]


# Loops


@case
def loop_runs_as_often_as_it_is_fed():
    total = table("total", 2, 2)
    with repeat(L.data("times", [1], False, "int64")) as step:
        L.assign(total * 2 + L.cast(step, "float32"), total)
    exe = started()
    return [exe.run(feed={"times": np.array([n])}, fetch_list=[total, step]) for n in (3, 0, 1, 3)]


@case
def nested_loops():
    total, seen = number(0), L.create_array("int64")
    with repeat(4) as outer:
        with repeat(outer + 0) as inner:
            L.assign(total + outer * 10 + inner, total)
            L.array_write(total, L.array_length(seen), seen)
    return run(total, L.array_length(seen), L.array_read(seen, number(2)))


@case
def loops_in_a_row_share_a_counter():
    step, total = number(0), number(1, "float32")
    for limit in number(2), number(5):
        running = step < limit
        with L.While(running).block():
            L.sums([total, total, number(1, "float32")], out=total)
            L.increment(step)
            L.assign(step < limit, running)
    return run(step, total, running)


@case
def a_loop_swaps_and_shifts():
    a, b, c = table("a", 2), table("b", 2), table("c", 2)
    with repeat(4):
        spare = L.assign(a)
        L.assign(b, a)
        L.assign(c, b)
        L.assign(spare, c)
    return run(a, b, c)


@case
def a_loop_copies_one_value_to_two():
    a, b, outer = table("a", 2), table("b", 2), table("outer", 2)
    c = L.assign(outer)
    with repeat(3):
        new = a + b * c
        L.assign(new, a)
        L.assign(new, b)
        L.assign(outer, c)
    return run(a, b, c, outer)


@case
def a_loop_leaves_what_it_only_reads():
    outer, total = L.tanh(L.data("x", [3])), table("total", 2, 3)
    with repeat(3):
        L.assign(
            total + L.relu(L.scale(L.exp(outer), 2.0)) + L.exp(L.ones([2, 3], "float32")), total
        )
    return run(total, x=noise("x", [2, 3]))


@case
def a_constant_in_a_loop_is_new_on_each_pass():
    total = number(0)
    with repeat(3):
        L.assign(total + L.increment(number(5)), total)
    return run(total)


@case
def a_loop_grows_a_tensor():
    grown = table("first", 2, 1)
    with repeat(3):
        L.assign(L.concat([grown, L.reduce_sum(grown, 1, True)], axis=1), grown)
        width = L.shape(grown)[1]
        L.assign(L.reshape(L.reshape(grown, [-1]), [2, width]), grown)
    return run(grown, L.reduce_mean(grown, dim=1), L.shape(grown))


@case
def a_loop_grows_rows():
    grown, total = table("first", 1, 3), L.zeros([3], "float32")
    with repeat(3):
        L.assign(total + L.reduce_mean(grown, 0) + L.softmax(grown * 2)[-1], total)
        L.assign(L.concat([grown, L.tanh(grown) + L.ones_like(grown)]), grown)
    return run(grown, total)


@case
def a_loop_writes_a_variable_first():
    last = L.create_tensor("float32")
    with repeat(3) as step:
        L.assign(table("x", 2, 3) * L.cast(step, "float32"), last)
    return run(L.fc(last, 2), last)


@case
def a_loop_changes_a_lod():
    x, feed = ragged()
    with repeat(2):
        L.assign(L.sequence_concat([x, L.sequence_reverse(x)]), x)
    return run(x, L.sequence_pool(x, "sum"), **feed)


@case
def a_loop_reshapes_an_outer_variable_in_place():
    x, total = table("x", 6), L.zeros([2, 3], "float32")
    with repeat(2):
        L.assign(total + L.reshape(x, [2, 3], inplace=True), total)
    return run(total, x)


@case
def a_loop_indexes_by_its_counter():
    x, picked = table("x", 4, 3), L.zeros([3], "float32")
    with repeat(3) as step:
        at, end = L.cast(step, "int32"), L.cast(step + 2, "int32")
        window = L.slice(x, [0], [at], [end])
        L.assign(picked * 2 + L.reduce_sum(window, 0) + L.gather(x, step)[0], picked)
    return run(picked)


@case
def a_loop_counts_across_runs():
    count = L.create_global_var([1], 0, "float32", persistable=True, name="count")
    with repeat(3):
        L.increment(count, 2.0)
    exe = started()
    results = [exe.run(fetch_list=["count"]) for _ in range(2)]
    return results, np.array(fluid.global_scope().find_var("count").get_tensor())


@case
def a_loop_ends_on_a_float():
    x = number(1, "float32")
    running = L.less_than(x, number(100, "float32"))
    with L.While(running, is_test=True, name="doubling").block():
        L.elementwise_add(x, x, name="twice")
        L.assign(L.scale(x, 3.0), x)
        L.logical_not(L.greater_equal(x, number(100, "float32")), out=running)
    return run(x)


@case
def a_loop_reads_its_condition():
    step, total, running = number(0), number(0), L.fill_constant([1], "bool", True)
    with L.While(running).block():
        L.assign(total + L.cast(running, "int64"), total)
        L.logical_and(running, L.increment(step) < 3, out=running)
        L.assign(total + L.cast(running, "int64") * 10, total)
    return run(total, running)


@case
def while_loop_with_nests():
    def body(step, nest, pair):
        nest["sum"] = nest["sum"] + pair[0]
        return step + 1, nest, [pair[1] * 1, pair[0] * 2]

    first = [
        number(0),
        {"sum": table("s", 2), "same": table("t", 1)},
        [table("a", 2), table("b", 2)],
    ]
    step, nest, pair = L.while_loop(lambda step, *_: step < 3, body, first)
    return run(step, nest["sum"], nest["same"], *pair)


@case
def while_loop_carries_an_array():
    def body(step, array):
        entry = L.array_read(array, step) * 2
        L.increment(step)
        return [step, L.array_write(entry, step, array)]

    first = number(0)
    step, array = L.while_loop(
        lambda i, _: i < 3, body, [first, L.array_write(table("x", 2), first)]
    )
    return run(L.array_read(array, step), L.array_length(array))


@case
def while_loop_of_one_variable():
    return run(*L.while_loop(lambda i: L.less_than(i, number(4)), L.increment, (number(0),)))


@case
def a_loop_changes_a_rank():
    ids, total = L.assign(np.zeros([2, 1, 1], "int32")), L.zeros([2, 3], "float32")
    with repeat(3):
        rows = L.embedding(L.cast(L.reshape(ids, [-1, 1]), "int64"), [4, 3])
        L.assign(total + rows, total)
        L.assign(L.cast(L.topk(rows, 1)[1], "int32"), ids)
    return run(total, ids)


@case
def a_loop_outgrows_a_batch_of_one():
    states = L.array_write(table("x", 1, 4), number(0))
    with repeat(3) as step:
        state = L.fc(L.array_read(states, step), 4, act="tanh")
        weights = L.softmax(L.matmul(state, state, transpose_y=True))
        state = L.layer_norm(L.elementwise_mul(L.matmul(weights, state), L.reduce_sum(state, 1), 0))
        left, right = L.split(L.reshape(state, [-1, 2, 2]), 2, dim=1)
        state = L.flatten(L.concat([right, L.unsqueeze(left[:, 0], [1])], 1)) + state[-1]
        state += L.fill_constant_batch_size_like(state, [1, 4], "float32", 1) / 2
        both = L.stack([state, L.expand(L.reduce_max(state, 1, True), [1, 4]) - state], axis=1)
        L.array_write(L.reshape(both, [-1, 4]), step + 1, states)
    last = L.array_read(states, step)
    return run(last, L.mean(last), L.one_hot(L.topk(last, 1)[1], 4))


@case
def a_loop_writes_only_a_lod():
    x, feed = ragged()
    offsets = L.assign(np.array([0, 1, 7], "int32"))
    pooled = L.zeros([1, 3], "float32")
    with repeat(2):
        L.assign(L.concat([pooled, L.sequence_pool(x, "sum")]), pooled)
        L.assign(L.lod_reset(x, offsets), x)
    return run(pooled, x, **feed)


@case
def a_loop_builds_ahead_of_itself():
    total, main = number(0, "float32"), fluid.default_main_program()
    with repeat(2), repeat(3):
        inner = main.current_block()
        main.current_block_idx = inner.parent_idx
        L.increment(total, 100.0)
        main.current_block_idx = 0
        once = L.increment(total, 1000.0) * 0.001
        main.current_block_idx = inner.idx
        L.assign(total + once, total)
    return run(total, once)


@case
def a_loop_takes_numpy_numbers():
    total = L.fill_constant([np.int64(2)], np.float32, np.float32(1.5))
    with repeat(int(np.int64(2))):
        L.assign(
            np.float32(2) * L.reshape(total, np.array([1, 2]).tolist())[0] + np.int64(1), total
        )
    return run(total)


@case
def a_loop_keeps_batch_statistics():
    x = L.data("x", [3])
    with repeat(2):
        L.assign(L.batch_norm(x, moving_mean_name="mean") + 1, x)
    return run("mean", x=noise("x", [4, 3]))


# Branches


@case
def switch_takes_the_first_true_case():
    x = L.data("x", [1], False)
    rate = L.create_global_var([1], 0.0, "float32", persistable=True, name="rate")
    other = number(-1, "float32")
    with L.Switch() as switch:
        with switch.case(x < 1):
            L.assign(number(10, "float32"), rate)
        with switch.case(x < 2):
            L.assign(x * 100, rate)
            L.assign(np.array([7], "float32"), other)
        with switch.default():
            L.increment(rate)
    exe = started()
    return [exe.run(feed={"x": np.float32([x])}, fetch_list=[rate, other]) for x in (0, 3, 1.5, 3)]


@case
def switch_in_a_loop():
    evens, total = L.create_array("int64"), number(0)
    with repeat(5) as step:
        with L.Switch() as switch:
            with switch.case(step % 2 == 0):
                L.array_write(step, L.array_length(evens), evens)
            with switch.case(step > 2):
                with repeat(2):
                    L.increment(total, 5)
    return run(total, L.array_length(evens), L.array_read(evens, number(2)))


@case
def cond_case_and_switch_case():
    index, x = L.data("index", [1], False, "int32"), table("x", 2, 2)
    one = number(1, "int32")
    pair = L.cond(index < one, lambda: (x + 1, index), lambda: (L.concat([x, x]), index * 2))
    first = L.case([(index > one, lambda: x * 2), (index == one, lambda: x * 3)])
    keyed = L.switch_case(index, {0: lambda: x, 2: lambda: x * x}, lambda: x - 1)
    exe = started()
    return [exe.run(None, {"index": np.int32([i])}, [*pair, first, keyed]) for i in range(3)]


@case
def cond_only_writes():
    total = number(0)
    with repeat(4) as step:
        L.cond(step > 1, lambda: L.increment(total, 3) and None)
    return run(total)


@case
def cond_keeps_a_lod():
    x, feed = ragged()
    chosen = L.cond(number(0) < 1, lambda: L.tanh(x), lambda: x * 2)
    return run(chosen, **feed)


@case
def cond_trains():
    x = L.data("x", [3])
    hidden = L.fc(x, 3)
    chosen = L.cond(L.mean(x) < 9, lambda: L.fc(hidden, 3, act="tanh"), lambda: hidden * 2)
    return trained(L.mean(L.square(chosen)), x=noise("x", [2, 3]))


# Arrays


@case
def an_array_is_overwritten_and_keeps_copies():
    x = table("x", 2)
    array = L.array_write(x, number(0))
    early = L.array_read(array, number(0))
    L.assign(x * 2, x)
    L.array_write(x, number(1), array)
    L.array_write(x * 2, number(0), array)
    L.assign(x * 0, x)
    return run(early, *(L.array_read(array, number(i)) for i in range(2)), L.array_length(array))


@case
def an_array_skips_an_entry():
    array = L.array_write(table("x", 2), number(3))
    return run(L.array_length(array), L.array_read(array, number(3)))


@case
def an_array_is_first_written_in_a_loop():
    array = L.create_array("float32")
    with repeat(3) as step:
        L.array_write(table("x", 2, 3) * L.cast(step, "float32"), step, array)
    return run(L.fc(L.array_read(array, number(2)), 2))


@case
def an_array_is_made_in_a_loop():
    total = number(0)
    with repeat(3) as step:
        array = L.array_write(step, number(0))
        L.array_write(step * 5, number(1), array)
        L.assign(total + L.array_read(array, number(1)) + L.array_length(array), total)
    return run(total)


@case
def an_array_has_the_type_of_its_entries():
    array = L.create_array("float32")
    with repeat(2) as step:
        L.array_write(step + 4, step, array)
    return run(L.array_read(array, number(1)))


@case
def an_array_is_joined():
    array = L.create_array("float32")
    with repeat(3) as step:
        L.array_write(table("x", 2, 3) * L.cast(step, "float32"), step, array)
    return run(L.concat(array, axis=1), L.concat(array))


@case
def a_loop_over_arrays_trains():
    x, states = L.data("x", [3]), L.create_array("float32")
    first = number(0)
    L.array_write(L.fc(x, 3), first, states)
    step, limit = number(0), number(3)
    running = L.less_than(step, limit)
    with L.While(running).block():
        state = L.fc(L.array_read(states, step), 3, act="tanh")
        L.array_write(state, L.increment(step), states)
        L.less_than(step, limit, cond=running)
    return trained(L.mean(L.square(L.array_read(states, step))), x=noise("x", [2, 3]))


# DynamicRNN and StaticRNN


@case
def dynamic_rnn_with_two_inputs_and_memories():
    (x, feed), (y, more) = ragged(), ragged("y", width=2)
    x, rnn = L.fc(x, 3), L.DynamicRNN()
    with rnn.block():
        a, b = rnn.step_input(x), rnn.step_input(y)
        hidden, cell = rnn.memory(shape=[4], value=0.5), rnn.memory(shape=[4])
        new_cell = cell * 0.5 + L.fc([a, b, hidden], 4, act="tanh")
        rnn.update_memory(cell, new_cell)
        rnn.update_memory(hidden, L.tanh(new_cell))
        rnn.output(new_cell, hidden)
    cells, hiddens = rnn()
    return trained(L.mean(L.sequence_last_step(cells)) + L.mean(hiddens), cells, **feed, **more)


@case
def dynamic_rnn_with_a_dense_static_input():
    x, feed = ragged()
    context = L.fc(L.sequence_pool(x, "max"), 3)
    rnn = L.DynamicRNN()
    with rnn.block():
        rnn.output(L.tanh(rnn.step_input(x) * rnn.static_input(context)))
    return run(rnn(), **feed)


@case
def dynamic_rnn_embeds_ids():
    ids = L.data("ids", [1], dtype="int64", lod_level=1)
    rnn = L.DynamicRNN()
    with rnn.block():
        word, before = rnn.step_input(ids), rnn.memory(shape=[3])
        state = L.fc([L.embedding(word, [6, 3]), before], 3, act="tanh")
        rnn.update_memory(before, state)
        rnn.output(state)
        rnn.output(word)
    states, words = rnn()
    return trained(L.mean(states), words, ids=sequences([[1, 2], [3, 3, 5], [1, 0]]))


@case
def dynamic_rnn_over_two_levels():
    x = L.data("x", [3], lod_level=2)
    rnn = L.DynamicRNN()
    with rnn.block():
        sentence = rnn.step_input(x)
        before = rnn.memory(shape=[2])
        state = L.fc([L.sequence_pool(sentence, "sum"), before], 2, act="tanh")
        rnn.update_memory(before, state)
        rnn.output(state, L.tanh(sentence))
    return run(*rnn(), x=fluid.create_lod_tensor(noise("x", [9, 3]), [[1, 3], [2, 1, 4, 2]], PLACE))


@case
def dynamic_rnns_nested():
    x = L.data("x", [3], lod_level=2)
    outer = L.DynamicRNN()
    with outer.block():
        sentence, inner = outer.step_input(x), L.DynamicRNN()
        with inner.block():
            word, before = inner.step_input(sentence), inner.memory(shape=[2])
            state = L.fc([word, before], 2, act="tanh")
            inner.update_memory(before, state)
            inner.output(state)
        outer.output(L.sequence_last_step(inner()))
    feed = fluid.create_lod_tensor(noise("x", [9, 3]), [[1, 3], [2, 1, 4, 2]], PLACE)
    return run(outer(), x=feed)


@case
def dynamic_rnns_stacked_on_batches_that_differ():
    x, _ = ragged()
    for _ in range(2):
        rnn = L.DynamicRNN()
        with rnn.block():
            row, before = rnn.step_input(x), rnn.memory(shape=[3])
            state = L.gru_unit(L.fc(row, 9), before, 9)[0]
            rnn.update_memory(before, state)
            rnn.output(state)
        x = rnn()
    loss = L.mean(L.square(x))
    fluid.optimizer.SGD(0.5).minimize(loss)
    exe = started()
    batches = [
        [noise(str(n), [n, 3]) for n in lengths] for lengths in ([1], [3, 3, 5], [2, 1], [1])
    ]
    return [exe.run(None, {"x": sequences(rows, "float32")}, [loss]) for rows in batches]


@case
def dynamic_rnn_with_an_empty_sequence():
    x = L.data("x", [3], lod_level=1)
    rnn = L.DynamicRNN()
    with rnn.block():
        row, before = rnn.step_input(x), rnn.memory(shape=[3])
        rnn.update_memory(before, before + row)
        rnn.output(before + row)
    return run(rnn(), x=fluid.create_lod_tensor(noise("x", [3, 3]), [[1, 0, 2]], PLACE))


@case
def static_rnn_with_a_constant_memory():
    x = L.transpose(L.fc(L.data("x", [4, 3]), 3, num_flatten_dims=2), [1, 0, 2])
    rnn = L.StaticRNN()
    with rnn.step():
        row = rnn.step_input(x)
        before = rnn.memory(shape=[-1, 5], batch_ref=row, init_value=0.25)
        state = L.fc([row, before], 5, act="tanh")
        rnn.update_memory(before, state)
        rnn.output(state, row * 2)
    states, rows = rnn()
    return states.shape, trained(L.mean(states) + L.mean(rows), states, x=noise("x", [2, 4, 3]))


@case
def static_rnns_of_lstm_units_with_a_mask():
    x = L.transpose(L.data("x", [4, 3]), [1, 0, 2])
    mask = L.transpose(L.data("mask", [4, 1]), [1, 0, 2])
    first = L.fc(x[0], 3)
    for _ in range(2):
        rnn = L.StaticRNN()
        with rnn.step():
            row, kept = rnn.step_input(x), rnn.step_input(mask)
            hidden = rnn.memory(init=first)
            cell = rnn.memory(shape=[-1, 3], batch_ref=row)
            new_hidden, new_cell = L.lstm_unit(row, hidden, cell, forget_bias=1.0)
            rnn.update_memory(hidden, new_hidden * kept + hidden * (1 - kept))
            rnn.update_memory(cell, new_cell)
            rnn.step_output(new_hidden)
        x = rnn()
    return run(
        x, x[-1], x=noise("x", [2, 4, 3]), mask=(noise("m", [2, 4, 1]) > 0).astype("float32")
    )


@case
def dynamic_rnn_reads_outer_variables_and_a_memory_with_a_lod():
    x, feed = ragged()
    bias = L.fc(L.reduce_mean(x, 0, True), 3)
    first = L.lod_reset(L.sequence_pool(x, "sum"), target_lod=[0, 1, 2, 3])
    rnn = L.DynamicRNN()
    with rnn.block():
        row, before = rnn.step_input(x), rnn.memory(init=first, need_reorder=True)
        state = L.tanh(before + row + L.reshape(bias, [3]))
        rnn.update_memory(before, state)
        rnn.output(state * 1 + row)
    return run(rnn(), **feed)


@case
def dynamic_rnn_gives_a_loss_for_each_step():
    x, feed = ragged()
    labels = L.data("labels", [1], dtype="int64", lod_level=1)
    rnn = L.DynamicRNN()
    with rnn.block():
        row, label, before = rnn.step_input(x), rnn.step_input(labels), rnn.memory(shape=[4])
        state = L.fc(L.concat([row, before], 1), 4, act="tanh")
        rnn.update_memory(before, state)
        rnn.output(L.softmax_with_cross_entropy(state, label))
    costs = L.sequence_pool(rnn(), "sum")
    return trained(L.mean(costs), costs, labels=sequences([[0, 1], [2, 3, 3, 1], [2]]), **feed)


# py_func


@case
def py_func_gives_several_results():
    x, feed = ragged()
    block = fluid.default_main_program().current_block()
    outs = [
        block.create_var(name=n, dtype=t, shape=[-1, 3], lod_level=1)
        for n, t in zip("ab", ("float32", "int64"))
    ]
    L.py_func(lambda x: (x, np.argsort(np.array(x))), x, outs)
    return run(*outs, L.sequence_pool(outs[0], "sum"), **feed)


@case
def py_func_may_ignore_its_inputs():
    out = fluid.default_main_program().current_block().create_var(dtype="float32", shape=[2])
    calls = []
    with repeat(2) as step:
        L.py_func(lambda: calls.append(len(calls)), step, None)
    return run(L.py_func(lambda: noise("x", [2]), None, out)), calls


@case
def py_func_trains():
    hidden = L.fc(L.data("x", [3]), 3)
    out = (
        fluid.default_main_program()
        .current_block()
        .create_var(dtype=hidden.dtype, shape=hidden.shape)
    )
    slope = lambda y, dy: np.array(dy) * (1 - np.square(np.array(y)))
    L.py_func(lambda x: np.tanh(x), hidden, out, slope, skip_vars_in_backward_input=hidden)
    return trained(L.mean(L.fc(out, 1)), x=noise("x", [2, 3]))


@case
def py_func_writes_an_undeclared_shape():
    out = (
        fluid.default_main_program()
        .current_block()
        .create_var(name="o", dtype="float32", shape=[-1, 3])
    )
    total = L.zeros([3], "float32")
    with repeat(3) as step:
        L.py_func(lambda n: noise("x", [np.array(n)[0] + 1, 3]), step, out)
        L.assign(total + L.reduce_sum(out, 0), total)
    return run(total, out)


# Variables


@case
def arithmetic_operators():
    x, y, n = L.data("x", [3]), table("y", 3), L.assign(np.array([7, -7, 2], "int32"))
    floats = [x + y, x - y, x * 2, 2 - x, x / y, 3 / x, x**2, 2**x, -x, x * np.float32(2), x + n]
    integers = [n + 1, 1 - n, n * n, n // 2, n % 3, n / 2, -n, n.astype("float64"), n + 2.0]
    return run(*floats, *integers, x=noise("x", [2, 3]))


@case
def comparison_operators():
    x, y = L.data("x", [3]), table("y", 3)
    return run(x < y, x <= 0, x > 0.1, 0 >= x, x == x, x != y, x=noise("x", [2, 3]))


@case
def operators_keep_a_lod():
    x, feed = ragged()
    column = L.reduce_sum(x, 1, True)
    return run(1 - x, x * x, x / 2, x * column, x**2, x > 0, x[:, 1:], x.astype("int32"), **feed)


@case
def a_smaller_left_operand_is_broadcast():
    row, rows = L.tanh(L.data("row", [3])), L.data("rows", [3])
    column = L.tanh(L.data("column", [1]))
    feed = {"row": noise("a", [1, 3]), "rows": noise("b", [4, 3]), "column": noise("c", [4, 1])}
    return run(L.exp(row) + rows, L.exp(row) * rows, L.exp(row) / rows, column - rows, **feed)


@case
def indexing():
    x, one = L.data("x", [3, 4]), number(1, "int32")
    parts = [x[0], x[-1], x[:, 1], x[1:], x[:, :-1, 2], x[0, 1, 2], x[:, -2:]]
    parts += [x[one], x[:, one : one + 2], x[0][1][2], L.shape(x)[0], L.shape(x)[1:], x[0:9]]
    return run(*parts, x=noise("x", [2, 3, 4]))


@case
def cumulative_sums_of_a_temporary():
    x = L.data("x", [4])
    ways = [(exclusive, reverse) for exclusive in (False, True) for reverse in (False, True)]
    return run(*(L.cumsum(L.exp(x), 1, *way) * 2 for way in ways), x=noise("x", [2, 4]))


@case
def what_a_variable_tells():
    x, _ = ragged()
    y = L.fc(x, 4, act="relu")
    weight = fluid.default_main_program().global_block().var("fc_0.w_0")
    types = fluid.core.VarDesc.VarType
    return [
        [v.name, v.shape, v.lod_level, v.persistable, v.stop_gradient, v.dtype == types.FP32]
        + [v.type == types.LOD_TENSOR, v.block.idx, isinstance(v, fluid.framework.Parameter)]
        for v in (x, y, weight, L.cast(y, "int64"))
    ], [y.shape[1:] == (4,), y.shape + (1,), weight.trainable, x.is_data, y in [y], {y: 1}[y]]


@case
def automatic_names():
    x = L.data("x", [3])
    made = [x + x, x * 2, x < x, L.mean(x), L.softmax(x), L.reshape(x, [-1]), L.dropout(x, 0.1)]
    made += [L.concat([x, x]), L.scale(x, name="s"), L.fc(x, 2, name="f"), L.assign(x), number(1)]
    made += [L.reduce_sum(x), L.matmul(x, x, False, True), L.transpose(x, [1, 0]), *L.topk(x, 1)]
    return [variable.name for variable in made]


@case
def a_variable_is_written_again():
    x = L.data("x", [3])
    y = x * 2
    early = y + 1
    L.assign(L.concat([y, y]), y)
    L.fill_constant([1], "float32", 5, out=early)
    L.assign(x * 10, x)
    return run(y, early, x + 0, x=noise("x", [2, 3]))


@case
def stop_gradient_cuts():
    hidden = L.fc(L.data("x", [3]), 3)
    hidden.stop_gradient = True
    frozen = fluid.ParamAttr(
        name="frozen", trainable=False, initializer=fluid.initializer.Constant(0.3)
    )
    loss = L.mean(L.square(L.fc(hidden, 2, param_attr=frozen)))
    return trained(loss, "frozen", "fc_0.w_0", x=noise("x", [2, 3]))


@case
def gradients_by_name():
    x = L.data("x", [3], stop_gradient=False)
    hidden = L.fc(x, 2, act="tanh")
    pairs = fluid.backward.append_backward(L.mean(L.square(hidden)))
    names = [[p.name, g.name] for p, g in pairs]
    return sorted(names), run(
        "fc_0.w_0@GRAD", "x@GRAD", hidden.name + "@GRAD", x=noise("x", [2, 3])
    )


@case
def a_parameter_is_assigned():
    weight = L.create_parameter([2], "float32", name="w")
    before = weight * 1
    L.assign(weight * 2, weight)
    exe = started()
    return [exe.run(fetch_list=[before, weight, weight + 1]) for _ in range(2)]


# Programs, scopes and the executor


@case
def results_outlast_later_runs():
    x = L.data("x", [3])
    y, exe = L.tanh(x), started()
    return [
        exe.run(feed={"x": noise(name, [2, 3])}, fetch_list=[y, x, y], return_numpy=as_numpy)
        for as_numpy in (False, True)
        for name in "ab"
    ]


@case
def a_feed_is_left_alone_and_a_result_is_fed_back():
    x, feed = ragged()
    y = L.relu(L.scale(x, 2.0))
    exe = started()
    [first] = exe.run(feed=feed, fetch_list=[y], return_numpy=False)
    [second] = exe.run(feed=feed, fetch_list=[y], return_numpy=False)
    return first, second, exe.run(feed={"x": first}, fetch_list=[y], return_numpy=False), first


@case
def feeds_of_other_forms():
    x, ids = L.data("x", [2]), L.data("ids", [1], dtype="int64")
    L.data("unused", [1])
    y = x * L.cast(ids, "float32")
    wide = noise("x", [2, 3]).T
    return run(y, x=wide, ids=np.arange(6)[::2, None], stray=wide), run(
        L.tanh(x), x=wide, ids=np.ones([3, 1], "int32")
    )


@case
def a_feed_has_another_shape_than_declared():
    x, label = L.data("x", [1]), L.data("label", [1], dtype="int64")
    y = L.reduce_sum(L.softmax(x) * x, dim=-1)
    return run(y, L.shape(x), L.shape(label), x=noise("x", [2, 5]), label=np.arange(2))


@case
def a_program_grows_between_runs():
    x = L.data("x", [3])
    y, feed = L.fc(x, 2), {"x": noise("x", [2, 3])}
    exe = started()
    first = exe.run(feed=feed, fetch_list=[y])
    L.assign(y * 2, y)
    return (
        first,
        exe.run(feed=feed, fetch_list=[y, L.mean(y)]),
        exe.run(feed=feed, fetch_list=y.name),
    )


@case
def scopes_are_separate():
    y, feed = L.fc(L.data("x", [3]), 2), {"x": noise("x", [2, 3])}
    exe, other = started(), fluid.Scope()
    with fluid.scope_guard(other):
        started(scale=2)
    results = [exe.run(feed=feed, fetch_list=[y], scope=scope) for scope in (None, other, None)]
    other.find_var("fc_0.b_0").get_tensor().set(np.float32([5, 6]), PLACE)
    results.append(exe.run(feed=feed, fetch_list=[y], scope=other))
    results.append(exe.run(feed=feed, fetch_list=[y], scope=other.new_scope()))
    return (
        results,
        other.find_var("nothing") is None,
        other.find_var("fc_0.w_0").get_tensor().shape(),
    )


@case
def weights_are_set_without_a_startup_run():
    y = L.fc(L.data("x", [3]), 2, param_attr="w", bias_attr=False)
    fluid.global_scope().var("w").get_tensor().set(noise("w", [3, 2]), PLACE)
    return fluid.Executor(PLACE).run(feed={"x": noise("x", [2, 3])}, fetch_list=[y])


@case
def startup_runs_again():
    one = fluid.initializer.Constant(1.0)
    loss = L.mean(L.square(L.fc(L.data("x", [3]), 2, param_attr=fluid.ParamAttr(initializer=one))))
    fluid.optimizer.Adam(0.1).minimize(loss)
    exe, losses = fluid.Executor(PLACE), []
    for _ in range(2):
        exe.run(fluid.default_startup_program())
        losses += [exe.run(feed={"x": noise("x", [2, 3])}, fetch_list=[loss]) for _ in range(2)]
    return losses


@case
def a_persistable_result_stays_in_the_scope():
    x, feed = ragged()
    y = L.fc(x, 2)
    y.persistable = True
    run(**feed)
    return fluid.global_scope().find_var(y.name).get_tensor()


@case
def a_second_program_reads_a_persistable():
    total = L.create_global_var([1], 1.0, "float32", True, name="total")
    L.assign(total * 3, total)
    exe, reader = started(), fluid.Program()
    with fluid.program_guard(reader):
        seen = reader.global_block().create_var(
            name="total", shape=[1], dtype="float32", persistable=True
        )
        doubled = seen * 2
    exe.run()
    return exe.run(reader, fetch_list=[doubled])


@case
def clones_before_and_after_minimize():
    x, label = L.data("x", [3]), L.data("label", [1])
    guess = L.fc(L.batch_norm(L.fc(x, 4)), 1)
    dropped = L.dropout(guess, 0.25)
    loss = L.mean(L.square_error_cost(guess, label))
    main = fluid.default_main_program()
    before = main.clone(for_test=True)
    fluid.optimizer.Momentum(0.1, 0.9).minimize(loss)
    after, whole = main.clone(for_test=True), main.clone()
    exe, feed = started(), {"x": noise("x", [4, 3]), "label": noise("label", [4, 1])}
    losses = [
        exe.run(program, feed, [loss]) for program in (main, before, after, whole, after, main)
    ]
    return losses, [exe.run(program, feed, [dropped.name]) for program in (before, after)]


@case
def a_clone_is_extended():
    x, feed = ragged()
    y = L.fc(x, 2)
    twin = fluid.default_main_program().clone()
    with fluid.program_guard(twin):
        pooled = L.sequence_pool(twin.global_block().var(y.name), "sum")
        shared = L.fc(twin.global_block().var("x"), 2, param_attr="fc_0.w_0", bias_attr=False)
    return started().run(twin, feed, [pooled, shared], return_numpy=False)


@case
def a_clone_is_built_on_the_original_inputs():
    x, feed = ragged()
    spare = L.data("spare", [1])
    twin = fluid.default_main_program().clone(for_test=True)
    with fluid.program_guard(twin):
        total = L.assign(x)
        with repeat(2):
            L.assign(total + L.fc(x, 3), total)
        pooled = L.sequence_pool(L.lod_reset(x, total), "sum")
    feed["spare"] = noise("spare", [2, 1])
    return started(twin).run(twin.clone(True), feed, [total, pooled, spare], return_numpy=False)


@case
def a_result_is_formatted_as_a_number():
    loss, count = started().run(fetch_list=[number(0.5, "float32"), number(3)])
    texts = ["%f %d" % (loss, count), "{:.2f} {}".format(loss[0], loss), repr(loss), str(count)]
    return texts, float(loss * 2), int(count), loss.mean(), np.mean([loss, loss]), sum(loss), loss


@case
def a_loop_is_cloned_after_minimize():
    x, feed = ragged()
    rnn = L.DynamicRNN()
    with rnn.block():
        row, before = rnn.step_input(x), rnn.memory(shape=[3])
        state = L.fc([row, before], 3, act="tanh")
        rnn.update_memory(before, state)
        rnn.output(L.dropout(state, 0.0), L.dropout(row, 0.5))
    states, dropped = rnn()
    loss, main = L.mean(L.square(states)), fluid.default_main_program()
    fluid.optimizer.SGD(0.5).minimize(loss)
    test, exe = main.clone(for_test=True), started()
    losses = [exe.run(program, feed, [loss]) for program in (test, test, main, main.clone(), test)]
    return losses, exe.run(test, feed, [dropped], return_numpy=False)


@case
def two_optimizers_in_one_program():
    x = L.data("x", [3])
    first, second = L.mean(L.square(L.fc(x, 2))), L.mean(L.square(L.fc(x, 2)))
    fluid.optimizer.SGD(0.1).minimize(first, parameter_list=["fc_0.w_0"])
    return trained(second, first, x=noise("x", [2, 3]))


@case
def a_program_lists_its_variables():
    with repeat(2):
        L.fc(L.zeros([1, 3], "float32"), 2)
    fluid.optimizer.Adam().minimize(L.mean(L.fc(L.data("x", [3]), 2)))
    main = fluid.default_main_program()
    block = main.global_block()
    return [
        sorted(v.name for v in main.list_vars() if v.persistable),
        [p.name for p in block.all_parameters()],
        [p.name for p in block.iter_parameters()],
        [p.name for p in main.all_parameters()],
        sorted(v.name for v in fluid.default_startup_program().list_vars() if "fc" in v.name),
        sorted(p.name for p in fluid.default_startup_program().global_block().all_parameters()),
        [block.has_var("x"), "x" in block.vars, block.has_var("y")],
        [main.blocks[0].var("x").name, main.block(0).idx, block.parent_idx],
    ]


@case
def a_seed_repeats_a_run():
    found = []
    for _ in range(2):
        main, startup = fluid.Program(), fluid.Program()
        main.random_seed = startup.random_seed = 90
        with fluid.program_guard(main, startup), fluid.unique_name.guard():
            y = L.dropout(L.fc(L.ones([4, 3], "float32"), 8), 0.5)
        exe = fluid.Executor(PLACE)
        exe.run(startup)
        found.append(exe.run(main, fetch_list=[y, "fc_0.w_0"]))
    return found[0][1], bool((found[0][0] == found[1][0]).all()), main.clone().random_seed


@case
def variables_are_copied_in_containers():
    cache = {"k": [table("k", 2)]}
    return run(copy.copy(cache)["k"][0], copy.copy(cache["k"][0]) + 1)


@case
def a_block_creates_what_layers_write():
    block = fluid.default_main_program().global_block()
    weight = L.create_parameter([3, 2], "float32", name="w")
    fed = block.create_var(name="fed", shape=[-1, 3], dtype="float32", lod_level=1, type=LOD_TENSOR)
    out = block.create_var(name="out", dtype="float32", persistable=True)
    L.assign(L.sequence_pool(L.mul(fed, weight), "sum"), out)
    fluid.global_scope().var("w").get_tensor().set(noise("w", [3, 2]), PLACE)
    feed = {"fed": sequences([noise("a", [2, 3]), noise("b", [1, 3])], "float32")}
    fluid.Executor(PLACE).run(feed=feed)
    return fluid.global_scope().find_var("out").get_tensor()


@case
def a_learning_rate_is_fed_or_set():
    loss = L.mean(L.square(L.fc(L.data("x", [3]), 2)))
    rate = L.create_global_var([1], 0.1, "float32", True, name="rate")
    fluid.optimizer.SGD(rate).minimize(loss)
    exe, feed, losses = started(), {"x": noise("x", [2, 3])}, []
    for value in 0.1, 0.0, 0.5, 0.5:
        fluid.global_scope().find_var("rate").get_tensor().set(np.float32([value]), PLACE)
        losses.append(exe.run(feed=feed, fetch_list=[loss, rate]))
    return losses, exe.run(feed=dict(feed, rate=np.float32([2])), fetch_list=["fc_0.b_0"])


@case
def a_weight_is_fetched_as_it_trains():
    loss = L.mean(L.square(L.fc(L.data("x", [3]), 2)))
    return trained(loss, "fc_0.b_0", "fc_0.b_0@GRAD", x=noise("x", [2, 3]))


@case
def two_executors_take_turns():
    loss = L.mean(L.square(L.fc(L.data("x", [3]), 2)))
    test = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.Adam(0.1).minimize(loss)
    trainer, tester, losses = started(), fluid.Executor(PLACE), []
    for rows in 2, 5, 1:
        losses.append(trainer.run(feed={"x": noise("x", [rows, 3])}, fetch_list=[loss]))
        losses.append(tester.run(test, {"x": noise("y", [rows + 1, 3])}, [loss]))
        if rows == 5:
            started()
    return losses


@case
def a_program_describes_itself():
    y = L.fc(L.data("x", [3]), 2)
    main = fluid.default_main_program()
    texts = [str(main), main.to_string(True), str(y), y.to_string(True), str(main.global_block())]
    with fluid.name_scope("part"):
        inner = L.fc(y, 2)
    return [len(text) > 0 for text in texts], inner.name, y.block.program is main


@case
def lod_tensors():
    tensor = fluid.LoDTensor()
    tensor.set(noise("x", [3, 2]), PLACE)
    tensor.set_recursive_sequence_lengths([[1, 1], [2, 1]])
    told = [tensor.lod(), tensor.recursive_sequence_lengths(), tensor.shape()]
    told += [tensor.has_valid_recursive_sequence_lengths(), tensor.__array__(), tensor._get_dims()]
    listed = fluid.create_lod_tensor([[1, 2], [3]], [[2, 1]], PLACE)
    return (
        told,
        listed,
        fluid.create_lod_tensor(tensor, [[3]], PLACE),
        fluid.LoDTensor([[1, 2]]).lod(),
    )


@case
def weight_decay_of_ones_own():
    loss, main = L.mean(L.square(L.fc(L.data("x", [3]), 2))), fluid.default_main_program()
    before = {weight.name: weight * 1.0 for weight in main.global_block().all_parameters()}
    for weight, gradient in fluid.optimizer.Adam(0.1).minimize(loss)[1]:
        with weight.block.program._optimized_guard([weight, gradient]):
            L.assign(output=weight, input=weight - before[weight.name] * 0.1)
    test, exe = main.clone(for_test=True), started()
    programs = main, main, test, test, main
    return [exe.run(program, {"x": noise("x", [2, 3])}, [loss]) for program in programs]


@case
def stop_gradient_outlasts_a_write():
    hidden, kept = L.fc(L.data("x", [3]), 3), L.create_tensor("float32")
    kept.stop_gradient = True
    L.assign(hidden, kept)
    return trained(L.mean(L.square(kept + hidden)), x=noise("x", [2, 3]))


@case
def use_prune():
    loss = L.mean(L.square(L.fc(L.data("x", [3]), 2)))
    L.tanh(L.data("unfed", [1]))
    fluid.optimizer.SGD(0.1).minimize(loss)
    exe = started()
    return [exe.run(None, {"x": noise("x", [2, 3])}, [loss], use_prune=True) for _ in range(2)]


@case
def a_shared_result_outlasts_its_readers():
    x, rows = L.data("x", [4]), L.assign(np.array([1], "int32"))
    readers = [L.log, L.floor, L.ceil, L.sin, L.cos, L.reciprocal, L.rsqrt, L.cumsum, L.square]
    readers += [lambda h: L.scatter(h, rows, table("row", 1, 4)), lambda h: L.pow(h, 3.0)]
    readers += [lambda h: L.log(L.reshape(h, [-1, 2])), lambda h: L.log(L.unsqueeze(h, [1]))]
    results = []
    for index, read in enumerate(readers):
        shared = L.softmax(x * (1 + index / 10))
        results += [read(shared), shared * 3]
    total = x * 1
    with repeat(2):
        shared = L.softmax(total)
        L.assign(L.log(shared) + shared, total)
    return run(total, *results, x=noise("x", [2, 4]))


@case
def fetching_tensor_arrays():
    x, feed = ragged()
    steps, plain = L.create_array("float32"), L.create_array("int64")
    steps.persistable = True
    with repeat(3) as step:
        L.array_write(x * L.cast(step + 1, "float32"), step, steps)
        L.array_write(step, step, plain)
    exe = started()
    first = exe.run(feed=feed, fetch_list=[steps, x], return_numpy=False)
    feed = {name: sequences([noise("y", np.array(data).shape)], "float32") for name, data in feed.items()}
    second = exe.run(feed=feed, fetch_list=[steps, x], return_numpy=False)
    return first, second, exe.run(feed=feed, fetch_list=[plain.name])


@case
def training_a_clone_and_its_original():
    attr = fluid.ParamAttr(learning_rate=0.5, regularizer=fluid.regularizer.L2Decay(0.3))
    made, main = L.fc(L.data("x", [3]), 3, param_attr=attr), fluid.default_main_program()
    clone, judged = main.clone(), L.mean(L.square(L.fc(made, 1)))
    fluid.optimizer.SGD(0.1).minimize(judged, parameter_list=["fc_1.w_0"])
    with fluid.program_guard(clone):
        size = L.mean(L.square(made))
        fluid.optimizer.Adam(0.1).minimize(size, no_grad_set={"fc_0.b_0"})
    exe, turns = started(), [(main, judged), (clone, size)] * 3
    return [exe.run(program, {"x": noise("x", [2, 3])}, [loss]) for program, loss in turns]


@case
def other_programs_copy_weights():
    x, main = L.data("x", [3]), fluid.default_main_program()
    results, var = [L.fc(x, 2, name=name) for name in "ab"], main.global_block().var
    clone, fresh = main.clone(), fluid.Program()
    with fluid.program_guard(clone):
        L.assign(var("a.w_0"), var("b.w_0"))
    with fluid.program_guard(fresh):
        L.assign(*(fresh.global_block()._clone_variable(var(name)) for name in ("a.b_0", "b.b_0")))
    exe, feed = started(), {"x": noise("x", [2, 3])}
    found = [exe.run(main, feed, results)]
    for program, its_feed in ((clone, feed), (fresh, None)):
        exe.run(program, its_feed)
        found.append(exe.run(main, feed, results))
    return found


@case
def pruning_leaves_the_original_whole():
    x, feed = ragged()
    y, main = L.fc(x, 2), fluid.default_main_program()
    loss, block = L.mean(L.square(y)), main.global_block()
    fluid.optimizer.SGD(0.1).minimize(loss)
    pruned, exe = main._prune([y]), started()
    targets = [loss, block._var_recursive("fc_0.w_0").grad_name, "learning_rate_0"]
    runs = [(pruned, [y]), (pruned, [y]), (main, targets), (pruned, [y])]
    found = [exe.run(program, feed, fetched, return_numpy=False) for program, fetched in runs]
    return found, pruned.global_block()._find_var_recursive(loss.name), bool(block.to_string(True))


@case
def fc_flattens_what_is_fed():
    flat, square = L.fc(L.data("flat", [4]), 2), L.fc(L.data("square", [2, 2]), 2)
    feed = {"flat": noise("a", [3, 2, 2]), "square": noise("b", [3, 4])}
    return trained(L.mean(L.square(flat + square)), **feed)


@case
def layers_that_onednn_gets_wrong():
    cube = L.tanh(L.data("cube", [3, 4]))
    cache = L.fill_constant_batch_size_like(cube, [-1, 0, 2, 2], "float32", 0)
    results = L.split(cube, [1, -1, 1], dim=2) + L.split(L.concat([cube, cube]), [1, -1, 1], dim=0)
    results += [
        L.concat([L.reshape(cache, [0, 0, 4]), cube], 1),
        L.pad(L.reshape(cube, [-1, 4]), [0, 0, 1, 2], 0.5),
        L.layer_norm(cube, begin_norm_axis=1),
        L.layer_norm(cube, begin_norm_axis=2, scale=False),
    ]
    return run(*results, cube=noise("cube", [2, 3, 4]))


def outcome(name):
    with fluid.program_guard(fluid.Program(), fluid.Program()):
        with fluid.scope_guard(fluid.Scope()), fluid.unique_name.guard():
            return CASES[name]()


if __name__ == "__main__":
    report(**{name: outcome(name) for name in CASES})
