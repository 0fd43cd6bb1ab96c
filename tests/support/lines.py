"""A bad serial line: a proxy on loopback that drops, flips and delays bytes, and resets the board."""

import select
import socket
import struct
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from ballpass.hil_tests.link.frames import encode_frame
from ballpass.hil_tests.link.requests import Kind


@dataclass
class Line:
    rate: float = 0  # of each kind of damage, for each byte in either direction
    seed: int = 0
    delay: float = 0.08
    bytes_per_second: float | None = None
    # Each happens once, after this many bytes have gone to the board.
    reset_after: int | None = None
    unplug_after: int | None = None
    die_after: int | None = None
    url: str = ""
    events: Counter = field(default_factory=Counter)

    def __post_init__(self):
        self._random = np.random.default_rng(self.seed)

    def carry(self, data, destination):
        if self.bytes_per_second:
            time.sleep(len(data) / self.bytes_per_second)
        carried = bytearray()
        for byte, chance in zip(data, self._random.random(len(data)), strict=True):
            damage = ("drop", "flip", "delay")[int(chance / self.rate)] if chance < 3 * self.rate else "none"
            self.events[damage] += 1
            if damage == "delay":
                destination.sendall(carried)
                carried.clear()
                time.sleep(self.delay)
            if damage != "drop":
                carried.append(byte ^ (1 << int(self._random.integers(8)) if damage == "flip" else 0))
        destination.sendall(carried)

    def is_due(self, event, after):
        due = after is not None and self.events["to board"] >= after and not self.events[event]
        self.events[event] += due
        return due

    def serve(self, host, board):
        host.sendall(b"U-Boot 2024.01\r\n\xc0\xff\xdb half a frame")
        while True:
            for source in select.select([host, board], [], [])[0]:
                if not (data := source.recv(4096)):
                    return
                self.events["to board"] += len(data) * (source is host)
                if self.is_due("reset", self.reset_after):
                    board.sendall(encode_frame(struct.pack("<I", Kind.RESET)))
                if self.is_due("unplug", self.unplug_after):
                    return
                self.is_due("death", self.die_after)
                if not self.events["death"]:
                    self.carry(data, board if source is host else host)


@contextmanager
def proxy(board_url, line):
    address, stop = ("127.0.0.1", int(board_url.rpartition(":")[2])), threading.Event()

    def accept():
        while not stop.is_set():
            if select.select([server], [], [], 0.05)[0]:
                with server.accept()[0] as host, suppress(ConnectionError):
                    host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    line.serve(host, board)

    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(address) as board:
        board.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line.url = f"socket://127.0.0.1:{server.getsockname()[1]}"
        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        try:
            yield line
        finally:
            stop.set()
            thread.join(30)
