"""A stand-in for a debug probe with an nRF52840 behind it, so that all of pyOCD runs as it would on a desk.

It models the debug port, its lock, the core's debug registers and the flash. It executes no code: a call of
pyOCD's flash algorithm is recognised by its address.
"""

import zlib
from collections import defaultdict

from pyocd.core.exceptions import TransferFaultError
from pyocd.probe.debug_probe import DebugProbe
from pyocd.target.builtin.target_nRF52840_xxAA import FLASH_ALGO

FLASH_BYTES, PAGE_BYTES, ERASED = 0x100000, 0x1000, 0xFFFFFFFF
UICR_APPROTECT, HW_DISABLED = 0x10001208, 0x5A
_DHCSR, _DCRSR, _DCRDR, _AIRCR = 0xE000EDF0, 0xE000EDF4, 0xE000EDF8, 0xE000ED0C
_ROM_TABLE, _SYSTEM_CONTROL = 0xE00FF000, 0xE000E000
_CSW, _TAR, _DRW = 0x00, 0x04, 0x0C
_DEVICE_ENABLED = 0x40
_ERASE_ALL, _UNLOCKED = 0x01000004, 0x0100000C  # of Nordic's control port, which the lock does not shut
_PORT_IDENTITIES = {0xFC: 0x24770011, 0xF8: _ROM_TABLE | 3, 0x010000FC: 0x02880000}


def _component(base, kind, part):
    identity = [part & 0xFF, 0xB0 | part >> 8, 0x0B, 0, 0x0D, kind << 4, 0x05, 0xB1]
    return {base + 0xFD0: 4, **{base + 0xFE0 + 4 * index: byte for index, byte in enumerate(identity)}}


class Nrf52840Probe(DebugProbe):
    unique_id = description = vendor_name = product_name = "stand-in"
    supported_wire_protocols = (DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD)
    wire_protocol, capabilities, is_open = DebugProbe.Protocol.SWD, frozenset(), True

    def __init__(self, locked=False, revision="F0"):
        super().__init__()
        self.locked, self.chip_erasures, self.resets, self._power = locked, 0, 0, 0
        self.flash = bytearray(b"\xff" * FLASH_BYTES)
        self.words = defaultdict(
            int, {**_component(_ROM_TABLE, 1, 0x4C4), **_component(_SYSTEM_CONTROL, 14, 0x00C)}
        )
        self.words |= {
            _ROM_TABLE: (_SYSTEM_CONTROL - _ROM_TABLE) & ERASED | 3,
            0xE000ED00: 0x410FC241,  # CPUID
            0x10000100: 0x52840,
            0x10000104: int.from_bytes(f"AA{revision}".encode(), "big"),
            0x4001E400: 1,  # the flash controller is ready
            UICR_APPROTECT: ERASED,
        }
        self._port, self._registers = defaultdict(int), defaultdict(int, {16: 1 << 24})

    def _nothing(self, *_):
        pass

    open = close = connect = disconnect = set_clock = swj_sequence = _nothing

    def write_dp(self, addr, data):
        if addr == 4:
            self._power = data & 0x50000000

    def read_dp(self, addr, now=True):
        value = 0x2BA01477 if addr == 0 else self._power | self._power << 1  # each request is granted
        return value if now else lambda: value

    def read_ap(self, addr, now=True):
        if addr == _DRW:
            value = self._read(self._next_address() & ~3)
        elif addr == _CSW:
            value = self._port[_CSW] & ~_DEVICE_ENABLED | (0 if self.locked else _DEVICE_ENABLED)
        else:
            value = (
                int(not self.locked) if addr == _UNLOCKED else _PORT_IDENTITIES.get(addr, self._port[addr])
            )
        return value if now else lambda: value

    def write_ap(self, addr, data):
        if addr == _DRW:
            self._write(self._next_address(), data)
        elif addr == _ERASE_ALL and data:
            self._erase_chip()
            self.locked = False
        else:
            self._port[addr] = data

    def read_ap_multiple(self, addr, count=1, now=True):
        values = [self.read_ap(addr) for _ in range(count)]
        return values if now else lambda: values

    def write_ap_multiple(self, addr, values):
        for value in values:
            self.write_ap(addr, value)

    def _next_address(self):
        if self.locked:
            raise TransferFaultError()
        address = self._port[_TAR]
        self._port[_TAR] += 1 << (self._port[_CSW] & 7)
        return address

    def _read(self, address):
        if address < FLASH_BYTES:
            return int.from_bytes(self.flash[address : address + 4], "little")
        return 0x30003 if address == _DHCSR else self.words[address]  # halted, and ready

    def _write(self, address, value):
        if address == _DCRSR and value >> 16:
            self._registers[value & 0x7F] = self.words[_DCRDR]
        elif address == _DCRSR:
            self.words[_DCRDR] = self._registers[value & 0x7F]
        elif address == _DHCSR and value & 3 == 1:
            self._run(self._registers.pop(15, 0), *(self._registers[number] for number in range(3)))
        elif address == _AIRCR:
            self.resets += 1
        else:
            self.words[address] = value

    def _run(self, function, first, second, third):
        if function == FLASH_ALGO["pc_eraseAll"]:
            self._erase_chip()
        elif function == FLASH_ALGO["pc_erase_sector"]:
            self.flash[first : first + PAGE_BYTES] = b"\xff" * PAGE_BYTES
        elif function == FLASH_ALGO["pc_program_page"]:
            for offset in range(0, second, 4):  # programming only clears bits
                word = self._read(first + offset) & self.words[third + offset]
                self.flash[first + offset : first + offset + 4] = word.to_bytes(4, "little")
        elif function == FLASH_ALGO["analyzer_address"]:
            for command in range(first, first + 4 * second, 4):
                size = 1 << (self.words[command] & 0xFFFF)
                self.words[command] = zlib.crc32(self.flash[size * (self.words[command] >> 16) :][:size])
        self._registers[0] = 0

    def _erase_chip(self):
        self.flash[:] = b"\xff" * FLASH_BYTES
        self.words[UICR_APPROTECT] = ERASED
        self.chip_erasures += 1
