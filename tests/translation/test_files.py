import io
import os
import stat

import pytest

from paddle_beam.translation.files import open_output, read_lines
from paddle_beam.translation.options import MAX_LINE_CHARACTERS


@pytest.mark.parametrize(
    "content", [b"a\n\nb\n", b"a\n\nb", b"\xef\xbb\xbfa\r\n\r\nb\r\n", b"a\r\rb\r"]
)
def test_line_endings_and_a_byte_order_mark_change_nothing(content):
    stream = io.BytesIO(content)
    assert list(read_lines(stream)) == ["a", "", "b"]
    assert not stream.closed


def test_other_separators_do_not_end_a_line():
    line = "a\x0bb\x0cc\x85d\u2028e"
    assert list(read_lines(io.BytesIO(line.encode()))) == [line]


def test_an_endless_line_is_not_read_whole():
    with open("/dev/zero", "rb") as stream:
        assert len(next(read_lines(stream))) == MAX_LINE_CHARACTERS + 1


@pytest.mark.parametrize("fault", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_the_folder_as_it_was(tmp_path, fault):
    (tmp_path / "old").write_text("kept")
    for name in ["old", "new"]:
        with pytest.raises(fault), open_output(tmp_path / name) as stream:
            stream.write(b"half")
            raise fault
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}


def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("a longer old text")
    real.chmod(0o640)
    link.symlink_to(real)
    with open_output(link) as stream:
        stream.write(b"new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o640)


def test_a_named_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with open_output(tmp_path / "pipe") as stream:
            stream.write(b"through")
        assert reader.read() == b"through"


def test_a_missing_folder_is_reported_by_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/out"), open_output(tmp_path / "absent/out"):
        pytest.fail("the work began")
