"""Replace several files of a folder as one step, leaving its other files alone.

A save writes into `.saving`, renames that to `.saved`, and then moves each file into place. The
rename is the moment that the new checkpoint takes over: a reader looks in `.saved` first, and
the next save finishes the moves. So a crash at any point leaves the old one or the new one.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

_UNFINISHED, _COMMITTED = ".saving", ".saved"


class Folder:
    """A checkpoint that is open for reading."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, name: str) -> Path:
        unmoved = _inside(self.path / _COMMITTED, name)
        return unmoved if unmoved.is_file() else self.path / name

    def names(self) -> list[str]:
        found = _files(self.path) + _files(self.path / _COMMITTED)
        return sorted({str(name) for name in found if not name.parts[0].startswith(".")})


class Draft:
    """The new files of a checkpoint, which no reader sees yet."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def file(self, name: str) -> Path:
        path = _inside(self._path, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@contextmanager
def reading(dirname: str | os.PathLike[str]) -> Iterator[Folder]:
    path = Path(dirname)
    if not path.is_dir():
        raise FileNotFoundError(f"there is no folder {str(path)!r} to load from")
    with _locked(path, fcntl.LOCK_SH):
        yield Folder(path)


@contextmanager
def saving(dirname: str | os.PathLike[str]) -> Iterator[Draft]:
    path = Path(dirname)
    path.mkdir(parents=True, exist_ok=True)
    draft = path / _UNFINISHED
    with _locked(path, fcntl.LOCK_EX):
        _move_into_place(path)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield Draft(draft)
            for name in _files(draft):
                if (path / name).is_dir():
                    raise IsADirectoryError(f"cannot save {str(path / name)!r}: it is a folder")
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                _sync(draft / name)
            _sync(draft)
            draft.rename(path / _COMMITTED)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _sync(path)
        _move_into_place(path)


def _move_into_place(path: Path) -> None:
    committed = path / _COMMITTED
    if committed.is_dir():
        for name in _files(committed):
            os.replace(committed / name, path / name)
        _sync(path)
        shutil.rmtree(committed)


def _files(path: Path) -> list[Path]:
    return [file.relative_to(path) for file in path.rglob("*") if file.is_file()]


def _inside(path: Path, name: str) -> Path:
    if PurePath(name).is_absolute() or ".." in PurePath(name).parts:
        raise ValueError(f"the name {name!r} leads out of the checkpoint's folder")
    return path / name


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _locked(path: Path, kind: int) -> Iterator[None]:
    with _opened(path) as descriptor:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, kind)
        yield
