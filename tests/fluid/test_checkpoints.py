import itertools
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import paddle_beam.fluid as fluid
from paddle_beam.fluid._checkpoints import pickles
from tests.fluid import training_cases as cases
from tests.fluid.test_training import RECORDED

OLD = Path(__file__).parents[1] / "data/training"
LOADS = {
    "folder": lambda exe, path, main: fluid.io.load_persistables(exe, path, main),
    "combined": lambda exe, path, main: fluid.io.load_persistables(exe, path, main, "state"),
    "pickled": lambda exe, path, main: fluid.load(main, path / "model", exe),
}


class Model:
    def __init__(self):
        self._step = cases.build_model(fluid, cases.SAVED_OPTIMIZER)
        self.executor, self.program = cases.start(fluid), fluid.default_main_program()

    def step(self):
        return self._step(self.executor)

    def save(self, kind, path):
        cases.SAVES[kind](fluid.io, self.executor, path, self.program)

    def load(self, kind, path):
        LOADS[kind](self.executor, path, self.program)


@pytest.fixture
def model():
    return Model()


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("kind", LOADS)
def test_training_resumes_from_what_fluid_saved(model, kind):
    with fluid.scope_guard(fluid.Scope()):
        model.load(kind, OLD / kind)
        losses = [model.step() for _ in range(3)]
    assert losses == pytest.approx(RECORDED[cases.SAVED_OPTIMIZER]["losses"][2:], rel=1e-4)


@pytest.mark.parametrize("kind", ["folder", "combined"])
def test_we_write_the_bytes_that_fluid_wrote(model, kind, tmp_path):
    model.load("pickled", OLD / "pickled")
    model.save(kind, tmp_path)
    assert contents(tmp_path) == contents(OLD / kind)


def test_a_state_dict_comes_from_each_kind(model):
    expected = fluid.load_program_state(OLD / "pickled/model.pdparams")
    variables = fluid.io.get_program_persistable_vars(model.program)
    np.testing.assert_equal(fluid.load_program_state(OLD / "folder"), expected)
    np.testing.assert_equal(fluid.load_program_state(OLD / "combined/state", variables), expected)
    with pytest.raises(ValueError, match="combined"):
        fluid.load_program_state(OLD / "combined")
    with pytest.warns(UserWarning, match="stray"):
        fluid.set_program_state(model.program, expected | {"stray": np.zeros(1)})
    assert cases.state(fluid) == {name: array.tolist() for name, array in expected.items()}


def test_params_and_predicates_load_only_their_part(model):
    before = cases.state(fluid)

    def changed():
        return {name for name, value in cases.state(fluid).items() if value != before[name]}

    fluid.io.load_vars(model.executor, OLD / "folder", predicate=lambda v: v.name == "fc_0.b_0")
    assert changed() == {"fc_0.b_0"}
    fluid.io.load_params(model.executor, OLD / "folder")
    assert changed() == {"fc_0.b_0", "fc_0.w_0", "fc_1.w_0"}


def test_the_startup_program_can_choose_what_to_load(model):
    def was_saved(variable):
        is_parameter = isinstance(variable, fluid.framework.Parameter)
        return is_parameter and (OLD / "folder" / variable.name).exists()

    startup, expected = fluid.default_startup_program(), fluid.load_program_state(OLD / "folder")
    fluid.io.load_vars(model.executor, OLD / "folder", startup, predicate=was_saved)
    assert cases.state(fluid)["fc_1.w_0"] == expected["fc_1.w_0"].tolist()
    fluid.io.load_persistables(model.executor, OLD / "folder", startup)
    assert cases.state(fluid) == {name: array.tolist() for name, array in expected.items()}


def test_loading_into_an_empty_program_warns(model):
    with pytest.warns(UserWarning, match="nothing was loaded"):
        fluid.io.load_params(model.executor, OLD / "folder", fluid.Program())


def test_a_checkpoint_can_stay_in_memory(model):
    before, saved = cases.state(fluid), fluid.io.save_persistables(model.executor, None)
    model.step()
    fluid.io.load_persistables(model.executor, None, filename=saved)
    assert cases.state(fluid) == before


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda file: file.unlink(), "no file for"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "cut off"),
        (lambda file: file.write_bytes(b""), "cut off"),
        (lambda file: file.write_bytes(file.read_bytes() + b"\0"), "1 more bytes"),
        (lambda file: file.write_text("version https://git-lfs"), "not a tensor"),
        (lambda file: shutil.copy(file.with_name("fc_0.w_0"), file), r"\[2, 1\].*\[3, 2\]"),
        (lambda file: shutil.copy(file.with_name("@LR_DECAY_COUNTER@"), file), "int64"),
    ],
)
def test_a_bad_parameter_is_named_and_nothing_is_loaded(model, tmp_path, damage, words):
    folder = shutil.copytree(OLD / "folder", tmp_path / "copy")
    damage(folder / "fc_1.w_0")
    before = cases.state(fluid)
    with pytest.raises((OSError, ValueError), match=words) as caught:
        model.load("folder", folder)
    assert "'fc_1.w_0'" in str(caught.value)
    assert cases.state(fluid) == before


def test_a_combined_file_must_match_the_program(model, tmp_path):
    (tmp_path / "state").write_bytes((OLD / "combined/state").read_bytes()[:-2])
    with pytest.raises(ValueError, match="'learning_rate_warmup'.*cut off"):
        model.load("combined", tmp_path)
    with pytest.raises(ValueError, match="'fc_0.b_0'"):
        fluid.io.load_params(model.executor, OLD / "combined", filename="state")


def test_saving_before_startup_says_so(model, tmp_path):
    with fluid.scope_guard(fluid.Scope()), pytest.raises(ValueError, match="startup"):
        model.save("folder", tmp_path)


def test_a_name_may_hold_a_slash_but_not_leave_the_folder(tmp_path):
    inner, outer = (fluid.layers.create_parameter([2], "float32", attr=n) for n in ("a/w", "../w"))
    executor = cases.start(fluid)
    fluid.io.save_vars(executor, tmp_path, vars=[inner])
    assert fluid.load_program_state(tmp_path)["a/w"].tolist() == cases.state(fluid)["a/w"]
    with pytest.raises(ValueError, match="leads out"):
        fluid.io.save_vars(executor, tmp_path, vars=[outer])


@pytest.mark.parametrize("kind", LOADS)
def test_a_save_killed_at_any_point_leaves_the_old_or_the_new(model, kind, tmp_path, monkeypatch):
    """Copy the folder before each call that changes the disk: that is what a kill would leave."""
    folder, snapshots = tmp_path / "live", []
    model.save(kind, folder)
    (folder / "notes.txt").write_text("mine")
    old = cases.state(fluid)
    model.step()
    new = cases.state(fluid)

    def snapshot_then(call):
        def wrapper(*args, **kwargs):
            snapshots.append(shutil.copytree(folder, tmp_path / str(len(snapshots))))
            return call(*args, **kwargs)

        return wrapper

    with monkeypatch.context() as patch:
        for name in "fsync", "rename", "replace", "rmdir":
            patch.setattr(os, name, snapshot_then(getattr(os, name)))
        model.save(kind, folder)

    outcomes = []
    for snapshot in snapshots:
        model.load(kind, snapshot)
        outcomes.append([old, new].index(cases.state(fluid)))
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [0, 1]
    for snapshot in snapshots[:: max(1, len(snapshots) // 5)]:
        model.save(kind, snapshot)
        assert contents(snapshot) == contents(folder)
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_full_disk_leaves_the_old_checkpoint(model, tmp_path, monkeypatch):
    model.save("folder", tmp_path)
    before = contents(tmp_path)
    model.step()

    def fail(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        model.save("folder", tmp_path)
    assert contents(tmp_path) == before


def test_a_pickle_never_runs_code(model, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for value in MakesAFolder(), np.array([MakesAFolder()]):
        (tmp_path / "model.pdparams").write_bytes(pickle.dumps({"fc_0.w_0": value}))
        with pytest.raises(ValueError, match="only arrays|not of numbers"):
            model.load("pickled", tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_pickled_arrays_keep_their_layout(protocol):
    grid = np.arange(6).reshape(2, 3)
    arrays = {"c": grid, "fortran": grid.T, "big": grid.astype(">f4"), "empty": np.zeros((0, 2))}
    np.testing.assert_equal(pickles.read_arrays(pickle.dumps(arrays, protocol)), arrays)
