"""One reader for every format of recording, and for data sets of them."""

from ballpass.trainer.recordings.datasets import read_dataset
from ballpass.trainer.recordings.inspection import Inspection, inspect_data
from ballpass.trainer.recordings.manifest_sheet import write_manifest
from ballpass.trainer.recordings.names import column_key
from ballpass.trainer.recordings.reader import read_recording
from ballpass.trainer.recordings.recording import ReadOptions, Recording, common_unit, rates_agree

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
