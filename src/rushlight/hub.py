"""Downloading checkpoints into a cache."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import re
import sys
import urllib.request
from typing import Any
from urllib.parse import urlparse

import rushlight
from rushlight._compat import unsupported
from rushlight.serialization._files import writing

unsupported.add_to(__name__)
_chosen_dir: str | None = None
HASH_REGEX = re.compile(r"-([a-f0-9]+)\.")


def _get_torch_home() -> str:
    cache = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return os.path.expanduser(os.environ.get("TORCH_HOME", os.path.join(cache, "torch")))


def get_dir() -> str:
    """Return the folder of the cache: the one that was set, or `$TORCH_HOME/hub`."""
    return _chosen_dir or os.path.join(_get_torch_home(), "hub")


def set_dir(d: Any) -> None:
    """Set the folder of the cache."""
    global _chosen_dir
    _chosen_dir = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: Any, hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Download to `dst`, which appears only if it is whole and its SHA-256 starts as given."""
    if progress:
        print(f'Downloading "{url}" to {dst}', file=sys.stderr)
    digest, size = hashlib.sha256(), 0
    with urllib.request.urlopen(url) as source, writing(os.path.expanduser(dst)) as file:
        while piece := source.read(1 << 20):
            digest.update(piece)
            size += file.write(piece)
        if size != (expected := int(source.headers.get("Content-Length", size))):
            raise RuntimeError(f"the download of {url} ended after {size} of {expected} bytes")
        if not digest.hexdigest().startswith(hash_prefix or ""):
            raise RuntimeError(
                f"invalid hash value: expected {hash_prefix}, got {digest.hexdigest()}"
            )


def load_state_dict_from_url(
    url: str,
    model_dir: Any = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """Load a checkpoint, downloading it unless it is cached. By default it can run no code.

    With `check_hash`, a name such as `model-1a2b3c.pt` gives the start of the file's SHA-256.
    """
    name = file_name or os.path.basename(urlparse(url).path)
    folder = model_dir or os.path.join(get_dir(), "checkpoints")
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        found = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, found[1] if found else None, progress)
    return rushlight.load(path, map_location, weights_only=weights_only)


class _NoProgress(contextlib.AbstractContextManager["_NoProgress"]):
    def update(self, n: int = 1) -> None:
        pass

    close = update

    def __exit__(self, *exception: object) -> None:
        pass


def tqdm(*args: Any, **options: Any) -> Any:
    """Return a progress bar for a library's downloads, which shows nothing without tqdm."""
    if importlib.util.find_spec("tqdm") is None:
        return _NoProgress()
    return importlib.import_module("tqdm").tqdm(*args, **options)
