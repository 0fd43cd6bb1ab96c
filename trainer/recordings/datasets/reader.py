"""Reading a manifest, a folder of classes, a flat folder or one file."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.datasets.manifest import read_manifest
from ballpass.trainer.recordings.datasets.manifest_sheet import is_manifest
from ballpass.trainer.recordings.failures import errors_about
from ballpass.trainer.recordings.limits import DATASET_BYTES, check_size
from ballpass.trainer.recordings.names import column_key, listed
from ballpass.trainer.recordings.recording import ReadOptions, Recording, rates_agree
from ballpass.trainer.recordings.signals.reader import Entry, read_entry, say_what_was_assumed
from ballpass.trainer.recordings.spellings import merge_spellings

log = logging.getLogger(__name__)

_NOT_RECORDINGS = re.compile(
    r"[.~].*|__macosx|__pycache__|thumbs\.db|desktop\.ini"
    r"|(?:readme|licen[cs]e|notes|sha256(?:sums)?|md5(?:sums)?|checksums)(?:\.\w+)?"
    r"|.*\.(?:md|rst|pdf|docx?|html?|png|jpe?g|svg|py|ipynb|m|onnx|tdms_index|pkl|labels|partial|bak)",
    re.IGNORECASE,
)


def read_dataset(
    path: Path | str,
    options: ReadOptions | None = None,
    progress: Callable[[float], None] | None = None,
    *,
    overrule_channel: bool = False,
) -> list[Recording]:
    """Every recording, in the manifest's order or by name. The label is None where none is given.

    With `overrule_channel`, a channel in the options is read even where a row names another.
    """
    options = options or ReadOptions()
    entries = list_entries(Path(path), options)
    if overrule_channel and options.channel:
        entries = list({entry.path: entry.with_channel(options.channel) for entry in entries}.values())
    return read_entries(path, options, entries, progress)


def read_entries(
    path: Path | str,
    options: ReadOptions,
    entries: list[Entry],
    progress: Callable[[float], None] | None = None,
    failures: dict[Path, InputError] | None = None,
) -> list[Recording]:
    """Given `failures`, it notes there a file that cannot be read, and goes on."""

    def read_all(entries: list[Entry]) -> list[Recording]:
        recordings, size = [], 0
        for entry in entries:
            try:
                recordings.append(read_entry(entry))
            except InputError as error:
                if failures is None:
                    raise
                failures[entry.path] = error
                continue
            size += recordings[-1].samples.nbytes
            check_size(size, DATASET_BYTES, f"{path}: unpacked, the data set")
            if progress:
                progress(len(recordings) / len(entries))
        return recordings

    _name_unused_options(path, options, entries)
    recordings = read_all(entries)
    if recordings and (again := overruled(entries, options, [recording.rate for recording in recordings])):
        recordings.clear()
        recordings = read_all(again)
    if recordings:
        check_rate_was_used(path, options, [recording.rate for recording in recordings])
    say_what_was_assumed(recordings)
    return recordings


def overruled(entries: list[Entry], options: ReadOptions, rates: Sequence[float]) -> list[Entry]:
    """The entries to read again, if no file needed --rate: then it was meant to overrule their times."""
    if options.rate is None or any(rates_agree(rate, options.rate) for rate in rates):
        return []
    return [replace(entry, rate_only_fills=False) for entry in entries]


def list_entries(path: Path, options: ReadOptions) -> list[Entry]:
    """The files of a data set, without reading them."""
    with errors_about(path):
        is_folder = path.is_dir()
        manifests = [file for file in path.iterdir() if _is_named_manifest(file)] if is_folder else []
    if manifests:
        manifest = min(manifests, key=lambda file: file.suffix.casefold())
        entries = read_manifest(manifest, options)
        known = {file.resolve() for file in (*manifests, *(entry.path for entry in entries))}
        if others := sorted(file for file in _files_in(path) if file.resolve() not in known):
            names = listed((file.relative_to(path).as_posix() for file in others), most=5)
            log.info("Left out, because %s does not list them: %s.", manifest, names)
    elif not is_folder and is_manifest(path):
        entries = read_manifest(path, options)
    elif is_folder and column_key(options.label) not in ("label", ""):
        raise InputError(
            f"{path}: it has no manifest with a column {options.label!r}. Add manifest.csv, or give "
            "--label label to take the classes from its folders."
        )
    else:
        with errors_about(path):
            entries = _folder_entries(path, options) if is_folder else [Entry(path, options)]
    with errors_about(path):
        check_size(sum(entry.path.stat().st_size for entry in entries), DATASET_BYTES, "the data set")
    return entries


def check_rate_was_used(path: Path | str, options: ReadOptions, rates: Sequence[float]) -> None:
    """--rate is for the files that state none. If it fits no file at all, something is wrong."""
    if options.rate is None:
        return
    others = sorted({rate for rate in rates if not rates_agree(rate, options.rate)})
    shown = listed(f"{rate:g}" for rate in others)
    if not any(rates_agree(rate, options.rate) for rate in rates):
        raise InputError(
            f"{path}: the sample rates disagree: the data set gives {shown} Hz, but --rate gives "
            f"{options.rate:g} Hz. Remove --rate; to train at another rate, use --model-rate."
        )
    if others:
        log.info(
            "Some recordings state a sample rate other than --rate (%s Hz). Their own rate is used.", shown
        )


def _name_unused_options(path: Path | str, options: ReadOptions, entries: Sequence[Entry]) -> None:
    for name in ("channel", "unit", "sensitivity", "rpm", "interleaved"):
        given = getattr(options, name)
        if given is not None and all(getattr(entry.options, name) != given for entry in entries):
            log.warning(
                f"{path}: every row of the manifest gives its own {name}, which --{name} does not change."
            )


def _is_named_manifest(file: Path) -> bool:
    return file.name.casefold() in ("manifest.csv", "manifest.tsv", "manifest.xlsx")


def _folder_entries(folder: Path, options: ReadOptions) -> list[Entry]:
    files = sorted(_files_in(folder), key=lambda file: [_natural(part) for part in file.parts])
    if not files:
        raise InputError(
            "it holds no recordings. Add manifest.csv, or one subfolder of files for each class."
        )
    classes = {file: file.relative_to(folder).parts[0] for file in files if file.parent != folder}
    if not classes:  # with no columns, which tells a flat folder from a manifest whose labels are blank
        return [Entry(file, options, rate_only_fills=True) for file in files]
    if len(classes) < len(files):
        loose = listed((file.name for file in files if file not in classes), most=5)
        log.info("Left out, because they are in no class's folder: %s.", loose)
    labels = merge_spellings(classes.values())
    entries = []
    for file, name in classes.items():
        label, within = labels[name], file.relative_to(folder)
        columns = {"file": within.as_posix(), "label": label, "folder": within.parent.as_posix()}
        entries.append(Entry(file, options, label, columns, rate_only_fills=True))
    return entries


def _files_in(folder: Path) -> Iterator[Path]:
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__")) and Path(root, name).resolve() not in seen
        ]
        yield from (Path(root, name) for name in names if not _NOT_RECORDINGS.fullmatch(name))


def _natural(name: str) -> list[str | int]:
    """Puts run2 before run10."""
    return [
        int(part) if place % 2 else part.casefold() for place, part in enumerate(re.split(r"(\d+)", name))
    ]
