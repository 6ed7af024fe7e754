import logging

from huggingface_hub import constants

from paddle_beam.hub import fetch_large_file, fetch_small_files

NAME = "google-t5/t5-small"


def test_a_first_download_is_quiet_and_passes_over_absent_files(
    tmp_path, monkeypatch, caplog, capsys
):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    caplog.set_level(logging.INFO)  # As importing Paddle does.
    folder = fetch_small_files(NAME, ["config.json", "absent.json"])
    assert capsys.readouterr().err == ""
    fetch_large_file(NAME, folder / "spiece.model")
    assert folder.is_relative_to(tmp_path)
    assert sorted(path.name for path in folder.iterdir()) == ["config.json", "spiece.model"]
    assert [record.message for record in caplog.records if record.levelno == logging.INFO] == []
