"""Finds the folder that a name stands for, downloading it if need be."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .files import PathLike

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "token")


class _NoBar(tqdm):
    """The files are small, and the hub's client would draw a bar even for cached ones."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "disable": True})


def locate(
    name: PathLike, hub_name: str, subfolder: str, file_names: Iterable[str], **hub_options: Any
) -> Path:
    """A folder called `name` wins over the hub's model `hub_name`."""
    if name and Path(name).expanduser().is_dir():
        return Path(name).expanduser() / subfolder
    if not isinstance(name, str) or Path(name).is_file():
        raise FileNotFoundError(f"{name} is not a folder")

    from huggingface_hub import errors, snapshot_download

    hub_options["tqdm_class"] = _NoBar

    # One snapshot, not a request for each file: a request that failed for an optional file
    # could not be told from its absence, and added tokens would go missing in silence.
    patterns = [Path(subfolder, file_name).as_posix() for file_name in file_names]
    try:
        return Path(snapshot_download(hub_name, allow_patterns=patterns, **hub_options), subfolder)
    except errors.HFValidationError:
        raise FileNotFoundError(f"{name!r} is neither a folder nor a model's name") from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise FileNotFoundError(
            f"{name!r} is not a folder, and the hub has no model {hub_name!r} open to you; "
            "check the name and the revision, or log in"
        ) from error
    except errors.LocalEntryNotFoundError as error:
        raise FileNotFoundError(
            f"{name!r} is not a folder, and {hub_name!r} is not cached and could not be "
            "downloaded; check the name and the connection"
        ) from error
