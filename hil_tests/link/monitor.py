"""Making a script's calls on the monitor in a harness."""

import secrets
import struct
from collections.abc import Iterator

from ballpass.codegen.graph.model import Model
from ballpass.codegen.vectors.monitor_calls import Call, Operation, Push, Words, words_of
from ballpass.hil_tests.link.harness import Harness

_REQUEST_WORDS = 48  # few enough for a noisy line
_MOST_REPORTS = 4  # in one reply; the board has room for six
_MOST_SAMPLES = 8192  # in one request, unless a window has more, so that a slow board answers in time
_SILENT = (
    Operation.SET,
    Operation.SET_SPEED,
    Operation.CLOCK,
    Operation.PAUSE,
    Operation.OVERRUN,
    Operation.SENSOR_FAILED,
    Operation.SLOT,
    Operation.TACHOMETER_INIT,
    Operation.TACHOMETER_PULSE,
    Operation.TACHOMETER_PULSES,
)


class Restarted(Exception):
    """The board has lost its monitor, so the script must begin again."""


class RemoteMonitor:
    """Calls that give nothing wait for one that does. Only what the board does not hold yet is sent."""

    def __init__(self, harness: Harness, model: Model) -> None:
        self._harness = harness
        self._longest_push = max(model.window, min(_MOST_REPORTS * model.window, _MOST_SAMPLES))
        self._serial = secrets.randbits(32)
        self._waiting: list[int] = []
        self._output, self._signal = b"", b""
        self._data: dict[int, int] = {}
        self._add(Operation.BEGIN)
        self._room = sum(self._collect())

    def make(self, call: Call) -> Words:
        if call.operation == Operation.PUSH:
            for number, (push, signal) in enumerate(self._pieces(Push(*call.arguments), call.data)):
                if number:
                    self._flush()
                if push.held:
                    self._hold(signal)
                self._add(Operation.PUSH, *push)
        else:
            for index, word in enumerate(words_of(call.data)):
                if self._data.get(index, 0) != word:
                    self._data[index] = word
                    self._add(Operation.DATA, index, word)
            self._add(call.operation, *call.arguments)
        if call.gives_state:
            self._add(Operation.STATE)
        return () if call.operation in _SILENT else self._collect()

    def _pieces(self, push: Push, signal: bytes) -> Iterator[tuple[Push, bytes]]:
        """A signal that the board has no room for crosses the link each time, as finished samples."""
        fits = len(signal) <= 2 * self._room
        longest = self._longest_push if fits else min(self._longest_push, self._room)
        longest = max(longest, push.block) if fits else longest  # a block is one call in C
        for done in range(0, max(1, push.length), longest):
            piece = push._replace(first=push.first + done, length=min(longest, push.length - done))
            if fits:
                yield piece, signal
            else:
                plain = Push(0, piece.length, push.block, push.stride, push.polls, floor=0)
                yield plain, piece.samples(signal).astype("<i2").tobytes()

    def _hold(self, signal: bytes) -> None:
        if signal == self._signal:
            return
        self._flush()
        if self._harness.share(signal):
            self._add(Operation.SIGNAL_FILE, len(signal) // 2)
        elif not self._harness.hold(signal):
            raise Restarted
        self._signal = signal

    def _add(self, operation: Operation, *arguments: int) -> None:
        if len(self._waiting) >= _REQUEST_WORDS:
            self._flush()
        self._waiting += [len(arguments) << 8 | operation, *arguments]

    def _flush(self) -> None:
        if self._waiting:
            self._serial = (self._serial + 1) % 2**32
            words, self._waiting = [self._serial, *self._waiting], []
            output = self._harness.call_monitor(struct.pack(f"<{len(words)}I", *words))
            if output is None:
                raise Restarted
            self._output += output

    def _collect(self) -> Words:
        self._flush()
        output, self._output = self._output, b""
        return words_of(output)
