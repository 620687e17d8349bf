"""The software on which a result's numbers depend."""

import hashlib
import json
import platform
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGES = ("posterity", "numpy", "scipy", "numba", "pandas", "pyarrow")
_SOURCE_SUFFIXES = (".py", ".json", ".toml")


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of Python and of each package that takes part in a computation.

    They are those of when this process first asked. `source` is a digest of this package's files:
    a checkout changes under one version number.
    """
    root, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(root.rglob("[!.]*")):
        if path.suffix in _SOURCE_SUFFIXES:
            digest.update(f"\0{path.relative_to(root)}\0".encode() + path.read_bytes())
    packages = _installed(_last_installs())
    return {"python": platform.python_version(), **packages, "source": digest.hexdigest()[:12]}


def software_has_changed() -> bool:
    """Say whether a package has another version on disk than `software_versions` gives."""
    try:
        return not _installed(_last_installs()).items() <= software_versions().items()
    except (PackageNotFoundError, FileNotFoundError):  # an upgrade is under way
        return True


def fingerprint(versions: Mapping[str, str]) -> str:
    """Return a short text that differs if any version does."""
    return hashlib.sha256(json.dumps(versions, sort_keys=True).encode()).hexdigest()[:16]


@lru_cache(maxsize=1)
def _installed(last_installs: object) -> dict[str, str]:
    """Read the versions, which is slow, unless nothing has been installed since."""
    return {name: version(name) for name in _PACKAGES}


def _last_installs() -> object:
    # Installing a package changes the folder that it goes into.
    return tuple((path, path.stat().st_ctime_ns) for path in map(Path, sys.path) if path.exists())
