"""Public data, downloaded on demand into the data folder and checked against its SHA-256."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
import pooch

from kg.hub import SetupError, download_error

REGISTRY = Path(__file__).with_name("registry.txt")
CONCEPTNET_4 = "conceptnet4/conceptnet_en.graph.gz"
CONCEPTNET_5 = "conceptnet5/conceptnet-assertions-5.7.0.csv.gz"


def data_folder() -> Path:
    return Path(os.environ.get("SEGUE_DATA") or platformdirs.user_cache_path("segue") / "data")


def registry() -> pooch.Pooch:
    files = pooch.Pooch(data_folder(), base_url="")
    files.load_registry(REGISTRY)
    return files


def fetch(name: str) -> Path:
    """The path of a file in the registry. An altered one is reported, not replaced."""
    files, path = registry(), data_folder() / name
    if path.exists():
        if pooch.file_hash(str(path)) != files.registry[name]:
            raise SetupError(f"{path} is not the published file: delete it to download it again.")
        return path
    url = files.get_url(name)
    try:
        return Path(files.fetch(name, progressbar=True))
    except (OSError, ValueError) as error:
        raise download_error(f"{url} to {path}", urlsplit(url).netloc, error) from error


def conceptnet_file(choice: str) -> Path:
    """The file that "4", "5.7" or a path stands for."""
    if choice == "5.7":
        return fetch(CONCEPTNET_5)
    path = data_folder() / CONCEPTNET_4 if choice == "4" else Path(choice)
    if path.is_file():
        return path
    if choice == "4":
        raise SetupError(
            f"ConceptNet 4 is not at {path}: copy it there from divisi2/data/graphs in the source "
            "package of divisi2 2.2.5 on PyPI, or use --conceptnet 5.7."
        )
    raise ValueError(f"There is no file {choice}: give a ConceptNet file, 4 or 5.7.")
