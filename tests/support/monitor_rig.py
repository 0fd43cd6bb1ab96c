"""The monitor's application on Renode's nRF52840, with a sensor that is fed recordings."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ballpass.codegen import open_project
from ballpass.hil_tests.renode import Renode, run_renode
from ballpass.trainer.resampling import Resampler
from support.firmware import HERE

_SENSORS = {
    "adxl345 on I2C": "sensor: Sensors.ADXL345 @ twi0 0x53",
    "adxl345 on SPI": "sensor: Rig.SpiFace @ spi2\ngpio1:\n    12 -> sensor@0",
    "lis2dw12 on I2C": "sensor: Sensors.LIS2DW12 @ twi0 0x18",
    "adc on ADC": "",
}


def sensor_counts(recording, rate, counts_per_g, offset, seconds):
    """As a sensor with that rate and scale would have given it."""
    resampled = np.concatenate(list(Resampler.between(recording.rate, rate).blocks(recording.samples)))
    return np.rint(resampled[: round(seconds * rate)] * counts_per_g + offset).astype(np.int16)


@dataclass
class Rig:
    renode: Renode
    wiring: str

    def feed(self, counts, hertz):
        """The ADC keeps its own time, and ignores `hertz`."""
        self.load(counts)
        if self.wiring != "adc on ADC":
            self.renode.run(f"rig Feed {'spi2' if 'SPI' in self.wiring else 'twi0'}.sensor {hertz}")

    def load(self, counts):
        counts.astype("<i2").tofile(self.renode.folder / "counts.bin")
        self.renode.run("rig Load @counts.bin")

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

    def flash(self, folder):
        shutil.copyfile(folder / "build" / "firmware.elf", self.renode.folder / "next.elf")
        self.renode.run("pause", 'macro reset "sysbus LoadELF @next.elf"', "machine Reset")


@contextmanager
def rig_for(folder, wiring, tmp_path):
    """It starts paused. Send it `start` once the sensor is fed."""
    platform = tmp_path / "rig.repl"
    platform.write_text(f"rig: Rig.MonitorRig @ sysbus 0x40007000\n    -> nvic@7\n{_SENSORS[wiring]}\n")
    commands = [
        f'include "{(HERE / "MonitorRig.cs").as_posix()}"',
        f'machine LoadPlatformDescription "{platform.as_posix()}"',
        "emulation SetAdvanceImmediately true",
        'emulation SetGlobalQuantum "0.001"',
        "cpu IsHalted true",
    ]
    with run_renode(
        open_project(folder).board(), folder / "build" / "firmware.elf", commands=commands
    ) as renode:
        renode.run("pause", "cpu IsHalted false")
        yield Rig(renode, wiring)
