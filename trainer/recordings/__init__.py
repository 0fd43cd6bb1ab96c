"""One reader for every format of recording, and for data sets of them."""

from ballpass.trainer.recordings.datasets.manifest_sheet import write_manifest
from ballpass.trainer.recordings.datasets.reader import read_dataset
from ballpass.trainer.recordings.inspecting.inspection import Inspection, inspect_data
from ballpass.trainer.recordings.names import column_key
from ballpass.trainer.recordings.recording import ReadOptions, Recording, common_unit, rates_agree
from ballpass.trainer.recordings.signals.reader import read_recording

__all__ = [
    "Inspection",
    "ReadOptions",
    "Recording",
    "column_key",
    "common_unit",
    "inspect_data",
    "rates_agree",
    "read_dataset",
    "read_recording",
    "write_manifest",
]
