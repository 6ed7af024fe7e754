"""Downloads from the Hugging Face hub, quietly, and with one short message when that fails."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

# These report each request at the level INFO, which importing Paddle turns on for every logger.
_HTTP_LOGGERS = ("httpx", "httpx2")


def fetch_small_files(name: str, file_names: Iterable[str], **options: Any) -> Path:
    """The cache's folder for the model `name`, with those of the files that the model has."""
    from huggingface_hub import snapshot_download

    # One snapshot, not a request for each file: a request that failed for an optional file
    # could not be told from its absence, and added tokens would go missing in silence.
    with _downloading(name):
        patterns = list(file_names)
        return Path(snapshot_download(name, allow_patterns=patterns, tqdm_class=_NoBar, **options))


def fetch_large_file(name: str, path: Path) -> None:
    """Fills in `path`, in a folder from `fetch_small_files`, if the model has such a file. A
    terminal gets a progress bar."""
    from huggingface_hub import errors, hf_hub_download

    with _downloading(name):
        try:
            hf_hub_download(name, path.name, revision=path.parent.name)
        except errors.EntryNotFoundError as error:
            if isinstance(error, errors.LocalEntryNotFoundError):  # The hub could not be asked.
                raise


class _NoBar(tqdm):
    """The hub's client would draw a bar even for cached files."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "disable": True})


@contextmanager
def _downloading(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    def is_news(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    for logger in _HTTP_LOGGERS:
        logging.getLogger(logger).addFilter(is_news)
    try:
        yield
    except errors.HFValidationError:
        raise FileNotFoundError(f"{name!r} is neither a folder nor a model's name") from None
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise FileNotFoundError(
            f"{name!r} is neither a folder nor a model that the Hugging Face hub offers you. "
            "Check the name and any revision, or log in."
        ) from error
    except Exception as error:  # The hub passes on the errors of whichever HTTP client it uses.
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FileNotFoundError(
            f"{name!r} is not cached, and its download failed ({reason}). "
            "Check the name and the network, or give a folder."
        ) from error
    finally:
        for logger in _HTTP_LOGGERS:
            logging.getLogger(logger).removeFilter(is_news)
