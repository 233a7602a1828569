"""Files of pretrained models from Hugging Face. A cached file never touches the network."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from kg.progress import Bar, watcher

# The commit of each model that the shipped weights were made with. Its makers may change `main`.
REVISIONS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
# Gigabytes for a download and its conversion, where 1 is too few.
ROOM = {"HuggingFaceTB/SmolLM2-1.7B-Instruct": 6}


class SetupError(RuntimeError):
    """Something on this machine stops Segue. The message is one sentence, with the remedy."""


def is_downloaded(repo: str, name: str) -> bool:
    return isinstance(try_to_load_from_cache(repo, name, revision=REVISIONS[repo]), str)


def model_file(repo: str, name: str) -> Path:
    """The path of one file of a model, downloaded on first use."""
    revision, bar = REVISIONS[repo], Bar if watcher.get() else None
    cached = try_to_load_from_cache(repo, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, name, revision=revision, tqdm_class=bar))
    except Exception as error:  # The client raises its own, its transport's and the OS's errors.
        room = ROOM.get(repo, 1)
        raise download_error(f"{name} of {repo}", "huggingface.co", error, room) from error


def download_error(what: str, host: str, error: Exception, room: int = 1) -> SetupError:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        remedy = f"{error.strerror}, so free {room} GB in a cache folder that can be written"
    else:
        remedy = f"check the connection to {host} and that the disk has {room} GB free"
    return SetupError(f"Could not download {what}: {remedy}, then try again.")


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Wrap the parsing of a downloaded file, so that a damaged one is named with its remedy."""
    try:
        yield path
    except Exception as error:  # tokenizers and ONNX Runtime raise plain `Exception`.
        raise SetupError(
            f"The downloaded file {path.resolve()} is damaged: delete it and start again."
        ) from error
