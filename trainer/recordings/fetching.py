"""Downloading public data sets."""

import csv
import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import requests

from ballpass.codegen.errors import CheckError, InputError, ToolError
from ballpass.trainer.recordings.datasets.manifest_sheet import write_manifest
from ballpass.trainer.recordings.limits import MEGABYTE

log = logging.getLogger(__name__)

CWRU_URL = "https://engineering.case.edu/sites/default/files"
_ATTEMPTS = 4
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16
_LARGEST_FILE = 64 * MEGABYTE


def cwru_rows() -> list[dict[str, str]]:
    """The 64 drive-end recordings, as rows of a manifest, each with the SHA-256 of the published file."""
    return list(csv.DictReader((files(__package__) / "cwru.csv").read_text("utf-8").splitlines()))


def fetch_cwru(
    folder: Path | str, url: str = CWRU_URL, progress: Callable[[float], None] | None = None
) -> Path:
    """Downloads what `folder` lacks, and gives the path of its manifest."""
    return fetch_files(cwru_rows(), url, Path(folder), progress or (lambda _: None))


def fetch_files(
    rows: Sequence[Mapping[str, str]], url: str, folder: Path, progress: Callable[[float], None]
) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with requests.Session() as session:
            for done, row in enumerate(rows):

                def advance(share: float, done: int = done) -> None:
                    progress((done + share) / len(rows))

                name = row["file"]
                _fetch(session, f"{url.rstrip('/')}/{name}", folder / name, row["sha256"], advance)
                advance(1)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Choose another --out.") from error
    manifest = folder / "manifest.csv"
    if manifest.exists():
        log.info("%s is there already, and is kept as it is. Delete it to have it written again.", manifest)
    else:
        write_manifest(manifest, [{name: row[name] for name in row if name != "sha256"} for row in rows])
    return manifest


def _fetch(
    session: requests.Session, url: str, path: Path, sha256: str, progress: Callable[[float], None]
) -> None:
    if path.exists():
        if _hash(path) != sha256:
            raise InputError(f"{path}: it is not the published file. Move or delete it, and run this again.")
        return
    partial = path.with_name(f"{path.name}.partial")
    failures = 0
    while not (partial.exists() and _hash(partial) == sha256):
        had = _size(partial)
        try:
            _download(session, url, partial, progress)
        except requests.RequestException as error:
            failures += _size(partial) <= had
            status = error.response.status_code if error.response is not None else None
            if failures >= _ATTEMPTS or isinstance(error, ValueError) or (status and status < 500):
                cause = f"the server answered {status}" if status else type(error).__name__
                raise ToolError(
                    f"{url}: the download failed ({cause}). Check the connection, or give a mirror with "
                    "--url. Running this again resumes where it stopped."
                ) from error
            continue
        if (found := _hash(partial)) != sha256:
            partial.unlink()
            # What was resumed may have begun badly, so it gets one fresh start.
            failures += 1
            if not had or failures >= _ATTEMPTS:
                raise CheckError(
                    f"{url}: its SHA-256 hash is {found}, not the published {sha256}, so it was discarded. "
                    "Try again, or give a mirror with --url."
                )
    partial.replace(path)


def _download(session: requests.Session, url: str, partial: Path, progress: Callable[[float], None]) -> None:
    have = _size(partial)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:
            return
        response.raise_for_status()
        resumed = response.status_code == requests.codes.partial_content
        length = response.headers.get("Content-Length", "")
        total = (have if resumed else 0) + (int(length) if length.isdigit() else _LARGEST_FILE)
        with partial.open("ab" if resumed else "wb") as file:
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                progress(min(1, file.tell() / total))
                if file.tell() > _LARGEST_FILE:
                    return


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _hash(path: Path) -> str:
    """A file that is too large to be the right one is not read to its end."""
    with path.open("rb") as file:
        return hashlib.sha256(file.read(_LARGEST_FILE + 1)).hexdigest()
