"""The software on which a result's numbers depend."""

import hashlib
import json
import os
import platform
import sys
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = (
    *("posterity", "numpy", "scipy", "numba"),
    *("pandas", "pyarrow", "scikit-learn", "arviz-stats"),
)
_SOURCE_SUFFIXES = (".py", ".json", ".toml")


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of Python and of each package that takes part in a computation.

    They are those of when this process first asked. `source` is a digest of this package's files:
    a checkout changes under one version number.
    """
    return _installed(_stamp())


def software_has_changed() -> bool:
    """Say whether what is on disk is no longer what `software_versions` gives."""
    try:
        return _installed(_stamp()) != software_versions()
    except (PackageNotFoundError, FileNotFoundError):  # an upgrade is under way
        return True


def fingerprint(versions: Mapping[str, str]) -> str:
    """Return a short text that differs if any version does."""
    return hashlib.sha256(json.dumps(versions, sort_keys=True).encode()).hexdigest()[:16]


@lru_cache(maxsize=1)
def _installed(stamp: object) -> dict[str, str]:
    """Read the versions, which is slow, unless the stamp is that of the last reading."""
    root, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(map(Path, _source_files())):
        digest.update(f"\0{path.relative_to(root)}\0".encode() + path.read_bytes())
    packages = {name: version(name) for name in _PACKAGES}
    return {"python": platform.python_version(), **packages, "source": digest.hexdigest()[:12]}


def _stamp() -> object:
    # Installing a package changes the folder that it goes into.
    paths = (*filter(os.path.exists, sys.path), *_source_files())
    return tuple((path, os.stat(path).st_ctime_ns) for path in paths)  # noqa: PTH116


def _source_files() -> Iterator[str]:
    # As text, since making a `Path` takes longer than asking the disk about it.
    for folder, _, names in os.walk(Path(__file__).parent):
        for name in names:
            if name.endswith(_SOURCE_SUFFIXES) and not name.startswith("."):
                yield f"{folder}/{name}"
