import paddle
import pytest

from paddle_beam import fluid


def test_an_export_warns_of_an_old_predictors_fault(tmp_path, monkeypatch):
    doubled = fluid.data("x", [None, 3]) * 2
    monkeypatch.setattr(paddle, "__version__", "3.2.2")
    with pytest.warns(UserWarning, match="3.2.2's predictor.*disable_mkldnn"):
        fluid.io.save_inference_model(tmp_path, ["x"], doubled, fluid.Executor(fluid.CPUPlace()))
