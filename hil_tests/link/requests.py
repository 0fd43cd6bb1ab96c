"""Requests and replies over a line that loses, damages and delays bytes."""

import secrets
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from ballpass.codegen.errors import ToolError
from ballpass.hil_tests.link.faults import hard_fault
from ballpass.hil_tests.link.port import FramePort

# With Python's start and the closing of the port, a dead board is then reported within 10 s.
DEFAULT_PATIENCE = 5.0
_FIRST_WAIT, _LEAST_WAIT = 0.3, 0.05
_REPLY, _SEQUENCES = 0x80, 1 << 24


class Kind(IntEnum):
    HELLO = 1
    LOAD = 2
    RUN = 3
    SELF_TEST = 4
    STEPS = 5
    RESET = 6
    LOAD_UNEVENLY = 7
    CONSTANTS = 8
    NAME = 9
    STREAMING = 10
    SPOILED_SELF_TESTS = 11
    HOLD = 12
    MONITOR = 13
    REJECTED = 0xFE
    FAULT = 0xFF


@dataclass(frozen=True)
class Reply:
    body: bytes | None  # None if the board rejected the request
    seconds: float  # since the copy that it answers was sent
    attempts: int


class Link:
    def __init__(
        self, port: FramePort, patience: float = DEFAULT_PATIENCE, image: Path | None = None
    ) -> None:
        """`image` is what the board should be running, and serves to name the place of a fault."""
        self.port, self.patience, self.image = port, patience, image
        self.retries = 0
        # A random start keeps a reply that an earlier session left in the line from passing for ours.
        self._sequence = secrets.randbelow(_SEQUENCES)
        self._waits: dict[Kind, float] = {}

    def send(self, kind: Kind, body: bytes = b"") -> int:
        self._sequence = (self._sequence + 1) % _SEQUENCES
        self.port.send(struct.pack("<I", self._sequence << 8 | kind) + body)
        return self._sequence

    def request(
        self, kind: Kind, body: bytes | Callable[[int], bytes] = b"", *, resend: bool = True
    ) -> Reply:
        """Asks until any copy is answered. A callable makes the body anew from the attempt's number."""
        deadline, heard = time.monotonic() + self.patience, self.port.bytes_received
        wait = self._waits.get(kind, _FIRST_WAIT) if resend else self.patience
        sent: dict[int, float] = {}
        while (now := time.monotonic()) < deadline:
            self.retries += bool(sent)
            sent[self.send(kind, body(len(sent)) if callable(body) else body)] = now
            until = min(now + wait, deadline)
            while True:
                for payload in self.port.receive():
                    if reply := self._reply_in(payload, kind, sent):
                        self._waits[kind] = min(_LEAST_WAIT + 3 * reply.seconds, self.patience / 3)
                        return reply
                if time.monotonic() >= until:
                    break
            wait = min(1.5 * wait, self.patience / 4)
        raise self._silence(self.port.bytes_received - heard)

    def _reply_in(self, payload: bytes, kind: Kind, sent: dict[int, float]) -> Reply | None:
        if len(payload) < 4:
            return None
        answered, sequence, body = payload[0], int.from_bytes(payload[1:4], "little"), payload[4:]
        if answered == Kind.FAULT and len(body) == 12:
            self.send(Kind.RESET)  # so that the next test finds the board alive
            pc, lr, status = struct.unpack("<3I", body)
            raise hard_fault(pc, lr, status, self.image)
        if sequence not in sent or answered not in (kind | _REPLY, Kind.REJECTED):
            return None
        return Reply(
            None if answered == Kind.REJECTED else body, time.monotonic() - sent[sequence], len(sent)
        )

    def _silence(self, bytes_heard: int) -> ToolError:
        cause = (
            f"it sent {bytes_heard} bytes, but no reply. Check the baud rate, and what firmware it runs"
            if bytes_heard
            else "it sent nothing. Check its power and wiring, and that it runs the test firmware"
        )
        return ToolError(
            f"{self.port.url}: the board did not answer within {self.patience:g} s: {cause}. "
            "If it is only slow, raise --timeout."
        )
