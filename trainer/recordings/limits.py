"""How much is read. Sizes are checked from headers, before anything is unpacked."""

from ballpass.codegen.errors import InputError

MEGABYTE = 1 << 20
GIGABYTE = 1 << 30

FILE_BYTES = 4 * GIGABYTE
# The libraries for these formats make a Python object of each number, which takes many times its size.
WHOLE_FILE_BYTES = 512 * MEGABYTE
MANIFEST_BYTES = 32 * MEGABYTE
DATASET_BYTES = 16 * GIGABYTE
CHANNELS = 1024
SHEET_CELLS = 50_000_000

BLOCK_VALUES = 1 << 20


def check_size(size: int, limit: int, what: str = "it") -> None:
    if size > limit:
        raise InputError(
            f"{what} takes {size / MEGABYTE:,.0f} MB, past the limit of {limit // MEGABYTE:,} MB. "
            "Split it into smaller parts."
        )
