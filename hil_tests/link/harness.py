"""The host's side of the test harness: windows in, results out."""

import struct
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ballpass.codegen.errors import InputError, ToolError
from ballpass.codegen.graph.model import Model
from ballpass.codegen.graph.model_file import model_id
from ballpass.codegen.vectors.golden import result_fields
from ballpass.codegen.vectors.windows import Window
from ballpass.hil_tests.link.requests import Kind, Link, Reply

PROTOCOL_VERSION = 1
_FROM_FILE, _MISALIGNED = 1, 2
_SMALLEST_BLOCK, _FIRST_BLOCK = 8, 32
_MOST_REPEATS, _MOST_RESTARTS = 32, 10


@dataclass(frozen=True)
class Cost:
    cycles: int  # 0 where the core has no cycle counter
    stack_bytes: int  # 0 where the firmware does not know its stack


@dataclass(frozen=True)
class Outcome:
    # One result, or two: through start, push and finish, and then through run.
    results: tuple[tuple[int, ...], ...]
    cost: Cost


def _overwrite(path: Path, content: bytes) -> None:
    """Without truncating, which some file systems answer with a slow flush."""
    with path.open("r+b" if path.exists() else "wb") as file:
        file.write(content)


class Harness:
    def __init__(self, link: Link, model: Model, shared_folder: Path | None = None) -> None:
        """`shared_folder` is where an emulator's semihosting finds files."""
        self.link, self.shared_folder = link, shared_folder
        self._model_id, self._fields = model_id(model), len(result_fields(model))
        self._largest_block = self._block = _FIRST_BLOCK

    def greet(self) -> None:
        body = self._ask(Kind.HELLO)
        if body[:4] != struct.pack("<I", PROTOCOL_VERSION):
            raise InputError(
                f"{self.link.port.url}: the firmware is from another version of ballpass. "
                "Generate, build and flash it again."
            )
        _, identity, largest_block = self._words(body, 3)
        self._check_identity(identity)
        self._largest_block = max(_SMALLEST_BLOCK, largest_block)

    def self_test(self) -> bool:
        return self._words(self._ask(Kind.SELF_TEST), 1) == (1,)

    def step_costs(self) -> list[Cost]:
        """Of the last window. Empty unless the firmware was built to profile."""
        body = self._ask(Kind.STEPS)
        words = self._words(body, len(body) // 8 * 2)
        return [Cost(*pair) for pair in zip(words[::2], words[1::2], strict=True)]

    def reset(self) -> None:
        self.link.send(Kind.RESET)
        self.greet()

    def diagnose(self, window: Window, *, serial: bool = True, misaligned: bool = False) -> Outcome:
        """The board runs only a window whose checksum is right, so the link cannot cause a mismatch."""
        raw = window.samples.astype("<i2").tobytes()
        shared = None if serial else self.shared_folder
        options = (_FROM_FILE if shared else 0) | (_MISALIGNED if misaligned else 0)
        run = struct.pack("<3I", window.centi_rpm, zlib.crc32(raw), options)
        for _ in range(_MOST_RESTARTS):
            if shared:
                _overwrite(shared / "window.bin", raw)
            elif not self._load(raw):
                continue
            # A repeated request would read the file and diagnose it again; and an emulator loses nothing.
            reply = self.link.request(Kind.RUN, run, resend=not shared)
            if reply.body is not None:
                return self._outcome(reply.body)
            self.greet()
        raise ToolError(
            f"{self.link.port.url}: the board lost the window {_MOST_RESTARTS} times, so it seems to keep "
            "resetting. Check its supply and its watchdog."
        )

    def _load(self, raw: bytes) -> bool:
        """False if the board lost the window, as it does in a reset."""
        loaded = 0
        while 2 * loaded < len(raw):
            reply = self.link.request(Kind.LOAD, partial(self._next_block, raw, loaded))
            self._fit_block_to_line(reply)
            (now_loaded,) = self._words(reply.body or b"", 1)
            if now_loaded <= loaded:
                self.greet()
                return False
            loaded = now_loaded
        return True

    def _next_block(self, raw: bytes, offset: int, attempt: int) -> bytes:
        if attempt >= 2:  # a shorter frame is likelier to get through
            self._block = max(_SMALLEST_BLOCK, self._block // 2)
        block, repeats = raw[2 * offset : 2 * (offset + self._block)], 1
        while repeats < _MOST_REPEATS and raw.startswith(block, 2 * offset + repeats * len(block)):
            repeats += 1
        return struct.pack("<2I", offset, repeats) + block

    def _fit_block_to_line(self, reply: Reply) -> None:
        if reply.seconds > self.link.patience / 5:
            self._block = max(_SMALLEST_BLOCK, self._block // 2)
        elif reply.attempts == 1 and reply.seconds < self.link.patience / 12:
            self._block = min(self._largest_block, 2 * self._block)

    def _outcome(self, body: bytes) -> Outcome:
        identity, cycles, stack_bytes, ways = self._words(body[:16], 4)
        self._check_identity(identity)
        if ways not in (1, 2) or len(body) != 16 + 4 * ways * self._fields:
            raise self._nonsense()
        return Outcome(tuple(struct.iter_unpack(f"<{self._fields}i", body[16:])), Cost(cycles, stack_bytes))

    def _check_identity(self, identity: int) -> None:
        if identity != self._model_id:
            raise InputError(
                f"The firmware is from another model: it is {identity:08X}, and the project's model.onnx is "
                f"{self._model_id:08X}. Generate and build this model, and flash it if it is on a board."
            )

    def _ask(self, kind: Kind) -> bytes:
        return self.link.request(kind).body or b""

    def _words(self, body: bytes, count: int) -> tuple[int, ...]:
        if len(body) != 4 * count:
            raise self._nonsense()
        return struct.unpack(f"<{count}I", body)

    def _nonsense(self) -> ToolError:
        return ToolError(
            f"{self.link.port.url}: the board's reply does not follow the protocol. Build and flash it again."
        )
