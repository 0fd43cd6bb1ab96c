"""The monitor's application on Renode's nRF52840, with a sensor that is fed samples."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass

from ballpass.codegen import open_project
from ballpass.hil_tests.emulators.renode import Renode, run_renode
from support.firmware import HERE

PULSES_HZ, PULSES_A_TURN = 500, 17  # so close that a step of erasing can hide one
TACHOMETER_RPM = 60 * PULSES_HZ / PULSES_A_TURN
_PLATFORM = f"""
rig: Rig.MonitorRig @ sysbus 0x40007000
    -> nvic@7
tachometer: Rig.Tachometer @ sysbus 0x40006000
    hertz: {PULSES_HZ}
nvmc: Rig.FlashController @ sysbus 0x4001E000
    cpu: cpu
ficr_and_uicr: Memory.ArrayMemory @ sysbus 0x10000000
    size: 0x2000
adxl345: Sensors.ADXL345 @ twi0 0x53
lis2dw12: Sensors.LIS2DW12 @ twi0 0x18
face: Rig.SpiFace @ spi2
gpio1:
    12 -> face@0
"""
_PERIPHERALS = {
    ("adxl345", "I2C"): "twi0.adxl345",
    ("adxl345", "SPI"): "spi2.face",
    ("lis2dw12", "I2C"): "twi0.lis2dw12",
    ("adc", "ADC"): "rig",
}


@dataclass
class Rig:
    renode: Renode

    def flash(self, image, sensor="adc", bus="ADC", hertz=0):
        """A board with a new image and no baseline. It stays paused until `start`."""
        shutil.copyfile(image, self.renode.folder / "image.elf")
        self.renode.run(
            "pause",
            "cpu RemoveAllHooks",
            "sysbus ClearSymbols",
            "nvmc Reset",  # a core that is let go in mid-reset would boot the old image
            "flash ZeroRange 0xFE000 0x2000",
            "machine Reset",
            f"spi2.face Connected {bus == 'SPI'}",
            f"rig Feed {_PERIPHERALS[sensor, bus]} {hertz}",
        )

    def load(self, counts, repeat=False):
        counts.astype("<i2").tofile(self.renode.folder / "counts.bin")
        self.renode.run(f"rig Load @counts.bin {repeat}")

    @contextmanager
    def running(self):
        self.renode.run("start")
        try:
            yield
        finally:
            self.renode.run("pause")

    def read_word(self, address):
        path = self.renode.folder / "word"
        word = f"monitor.Machine.SystemBus.ReadDoubleWord({address})"
        self.renode.run(f"python \"f = open('{path.as_posix()}', 'w'); f.write(str({word})); f.close()\"")
        return int(path.read_text())

    def log_calls(self, name):
        self.renode.run(f'rig LogCalls cpu "{name}_monitor_" "{(self.renode.folder / "calls").as_posix()}"')

    def calls(self, counts):
        """The firmware's calls so far. Their sizes and times are its own; the samples are those fed."""
        calls, taken = [], 0
        for line in (self.renode.folder / "calls").read_text().split("\n")[:-1]:
            name, value, count = line.split()
            if name == "push":
                calls.append((name, counts[taken : taken + int(count)]))
                taken += int(count)
            else:
                calls.append((name, int(value)) if name in ("clock", "set_speed") else (name,))
        return calls


@contextmanager
def open_rig(folder, tmp_path):
    """Every sensor is wired at once, since Renode takes long to start. `folder` is any built project."""
    (tmp_path / "rig.repl").write_text(_PLATFORM)
    commands = [
        f'include "{(HERE / "MonitorRig.cs").as_posix()}"',
        "sysbus Unregister gpiote",
        f'machine LoadPlatformDescription "{(tmp_path / "rig.repl").as_posix()}"',
        "emulation SetAdvanceImmediately true",
        'emulation SetGlobalQuantum "0.0005"',
    ]
    with run_renode(open_project(folder).board(), folder / "build/firmware.elf", commands=commands) as renode:
        renode.run("pause")
        yield Rig(renode)
