"""Shaft speed from the times of a tachometer's pulses."""

from dataclasses import dataclass

from ballpass.codegen.monitor.integers import saturate

SHORTEST_SPAN_US = 50_000  # so that interrupt latency is a small part of it
LONGEST_SPAN_US = 4_000_000
TIMEOUT_SPANS = 3
BOUNCE_US = 20
STALE_US = 1_000_000  # the time of asking may have been read this long before the latest pulse


@dataclass
class Tachometer:
    """It times whole turns, so uneven marks do no harm. Times are microseconds, and may wrap around."""

    pulses_per_turn: int = 1
    _timing: bool = False
    _began: int = 0
    _latest: int = 0
    _pulses: int = 0
    _timeout: int = LONGEST_SPAN_US
    _centi_rpm: int = 0

    def pulse(self, microseconds: int) -> None:
        self.pulses(1, microseconds)

    def pulses(self, count: int, microseconds: int) -> None:
        """From a counter: so many since the last call, and the time of the latest."""
        if not count or (self._timing and (microseconds - self._latest) % 2**32 < BOUNCE_US):
            return
        self.speed(microseconds)
        self._latest = microseconds
        if not self._timing:
            self._timing, self._began, self._pulses = True, microseconds, 0
            return
        self._pulses = (self._pulses + count) % 2**32
        span = (microseconds - self._began) % 2**32
        on_a_turn = count > 1 or self._pulses % self.pulses_per_turn == 0  # a counter may never land on one
        if on_a_turn and self._pulses >= self.pulses_per_turn and span >= SHORTEST_SPAN_US:
            scaled_turns = 6_000_000_000 * self._pulses % 2**64 // self.pulses_per_turn
            self._centi_rpm = saturate((scaled_turns + span // 2) // span)
            self._timeout = min(TIMEOUT_SPANS * span, LONGEST_SPAN_US)
            self._began, self._pulses = microseconds, 0

    def speed(self, microseconds: int) -> int:
        """In hundredths of an rpm; 0 once the pulses have ceased."""
        if self._timing and self._timeout < (microseconds - self._latest) % 2**32 < 2**32 - STALE_US:
            self._timing, self._timeout, self._centi_rpm = False, LONGEST_SPAN_US, 0
        return self._centi_rpm
