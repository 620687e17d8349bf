"""The public data sets of the tests and benchmarks. public_data.toml says where each comes from."""

import os
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

SETTING = "PUBLIC_DATA_DIR"
SOURCES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@dataclass(frozen=True)
class PublicData:
    """A folder of them. `folder / name` is a file's path, or tells `absent` how to get the file."""

    absent: Callable[[str], NoReturn] = sys.exit
    prefix: str = ""

    def __truediv__(self, name: str) -> "Path | PublicData":
        name = self.prefix + name
        if name in SOURCES:
            return PublicData(self.absent, f"{name}/")
        folder, _, file = name.partition("/")
        if file not in SOURCES.get(folder, {}):
            raise LookupError(f"Add the source of {name} to tests/support/public_data.toml.")
        root = os.environ.get(SETTING)
        if not (root and Path(root, name).is_file()):
            self.absent(f"This needs ${SETTING}/{name}: {SOURCES[folder][file]}")
        return Path(root, name).resolve()
