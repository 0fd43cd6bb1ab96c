"""Downloading public data sets."""

import csv
import logging
from importlib.resources import files
from pathlib import Path

from ballpass.codegen.downloading import DownloadError, HashError, Site, has_hash, redacted
from ballpass.codegen.errors import CheckError, InputError, ToolError
from ballpass.trainer.progress import Progress, no_progress, part_of
from ballpass.trainer.recordings.datasets.manifest_sheet import write_manifest

log = logging.getLogger(__name__)

CWRU_URL = "https://engineering.case.edu/sites/default/files"


def cwru_rows() -> list[dict[str, str]]:
    """The 64 drive-end recordings, as rows of a manifest, each with the SHA-256 of the published file."""
    return list(csv.DictReader((files(__package__) / "cwru.csv").read_text("utf-8").splitlines()))


def fetch_cwru(folder: Path | str, url: str = CWRU_URL, progress: Progress = no_progress) -> Path:
    """Downloads what `folder` lacks, and gives the path of its manifest."""
    folder, rows = Path(folder), cwru_rows()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with Site(url) as site:
            for done, row in enumerate(rows):
                advance = part_of(progress, done / len(rows), (done + 1) / len(rows))
                _fetch(site, folder / row["file"], row["sha256"], advance)
                advance(1)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Choose another --out.") from error
    except DownloadError as error:
        raise InputError(f"--url {redacted(url)}: {error}. Give one such as {CWRU_URL}.") from error
    manifest = folder / "manifest.csv"
    if manifest.exists():
        log.info("%s is there already, and is kept as it is. Delete it to have it written again.", manifest)
    else:
        write_manifest(manifest, [{name: row[name] for name in row if name != "sha256"} for row in rows])
    return manifest


def _fetch(site: Site, path: Path, sha256: str, progress: Progress) -> None:
    if path.exists() or path.is_symlink():
        if not has_hash(path, sha256):
            raise InputError(f"{path}: it is not the published file. Move or delete it, and run this again.")
        return
    url = f"{site.url.rstrip('/')}/{path.name}"
    try:
        site.save(url, path, sha256, progress)
    except HashError as error:
        raise CheckError(
            f"{redacted(url)}: {error}, so it was discarded. Try again, or give a mirror with --url."
        ) from error
    except DownloadError as error:
        raise ToolError(
            f"{redacted(url)}: the download failed ({error}). Check the connection, or give a mirror with "
            "--url. Running this again resumes where it stopped."
        ) from error
