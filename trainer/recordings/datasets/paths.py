"""Finding the files that a manifest names."""

import re
import unicodedata
from pathlib import Path

from ballpass.codegen.errors import InputError


class Finder:
    """Finds files as Windows and macOS would, whatever the case, the slashes or the form of accents."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, Path]] = {}

    def find(self, name: str) -> Path:
        if not name:
            raise InputError("it names no file. Fill in its `file` cell, or remove the row.")
        parts = re.split(r"[\\/]+", name)
        # A path from another computer is looked for beside the manifest, by ever less of its end.
        starts = range(len(parts)) if re.match(r"[A-Za-z]:[\\/]|\\\\", name) else range(1)
        for found in (self._folder / name, *(self._follow(parts[start:]) for start in starts)):
            if found and found.exists():
                return found
        raise InputError(f"there is no file {self._folder / name}. Paths start from the manifest's folder.")

    def _follow(self, parts: list[str]) -> Path | None:
        path: Path | None = self._folder
        for part in parts:
            if path is None or not path.is_dir():
                return None
            path = path / part if (path / part).exists() else self._listing(path).get(_loose(part))
        return path

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            self._listings[folder] = {_loose(path.name): path for path in folder.iterdir()}
        return self._listings[folder]


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
