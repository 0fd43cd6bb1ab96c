"""Everything about a monitor that is fixed before it runs."""

import json
import math
import zlib
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.graph.model import Model
from ballpass.codegen.monitor.integers import NONE, saturate
from ballpass.codegen.monitor.options import MACHINE_CLASSES, ZONES, AlarmOptions
from ballpass.codegen.monitor.velocity import ZONED_CENTI_RPM, VelocityMeter
from ballpass.codegen.monitor.wide_band import WideBand
from ballpass.codegen.operators.checks.speed import SpeedOutside
from ballpass.codegen.operators.machine import Machine

BANDS = 16
UNIT_GAIN = 4096
NOMINAL_NANO_G = 1_000_000  # stands in for an unknown sensitivity, so that a baseline can still be learned
IMBALANCE_UM_S = 3000  # sound and balanced machines show up to about this at shaft speed

_NARROWEST_BAND = 1.08
_RANGE_MARGIN = 1.1
_USUAL_RPM = (400.0, 4000.0)
_IMPACT_GROWTHS, _RMS_GROWTHS = (8, 20), (2, 4)
_STOPPED_G = 0.002
_NOISIEST_G = 0.05
_ROUGH_UM_S = 9000  # twice this is zone D in every class of machine
_BATCH, _LONGEST_BATCH = 8, 64
# Windows in a row share whatever misleads the model. Wake-ups that lie apart do not, so fewer are needed.
_PERSISTENCE, _WAKE_UPS = 9, 3
_USUAL_WINDOW_SECONDS = 0.5
RATES_HZ = (100, 2_000_000)
_LONGEST_WINDOW, _LONGEST_WINDOW_SECONDS = 1 << 22, 120


@dataclass(frozen=True)
class Settings:
    """`<name>_monitor_settings`, member for member. Firmware may change them without generating again."""

    nano_g_per_count: int
    centi_rpm: int  # until the application gives another
    speed_is_measured: int  # so that a quiet sensor is no sign of a stop
    stopped_below_micro_g: int
    settle_windows: int
    persistence: int
    waking_weight: int  # the first diagnosis after a pause counts as this many
    level_percent: int
    zone_b: int  # where each zone begins, in micrometres a second; 0 for no zones
    zone_c: int
    zone_d: int
    alarm_zone: int
    noise_below_micro_g: int = 0  # below this, a signal with no sign of a machine is a stop
    sensor_noise_micro_g: int = 0  # from its data sheet; 0 if not known
    rough_um_s: int = 0  # a baseline above this velocity may rise only half as far; 0 for no such rule

    @property
    def listens_for_stops(self) -> bool:
        """Neither a tachometer nor a stated level says when the machine runs."""
        return not self.speed_is_measured and self.noise_below_micro_g != 0

    @property
    def zone_starts(self) -> tuple[int, int, int]:
        return self.zone_b, self.zone_c, self.zone_d

    def zone_of(self, velocity: int, centi_rpm: int) -> int:
        if velocity == NONE or not self.zone_d or centi_rpm < ZONED_CENTI_RPM:
            return NONE
        return sum(velocity >= start for start in self.zone_starts)

    def is_imbalance(self, velocity: int, shaft_1x: int) -> bool:
        """High velocity, with at least three fifths of its power at shaft speed."""
        high = velocity >= self.zone_c and IMBALANCE_UM_S <= shaft_1x < NONE
        return high and shaft_1x**2 >= velocity**2 // 5 * 3


@dataclass(frozen=True, eq=False)
class Design:
    model: Model
    healthy: tuple[int, ...]  # the answers that raise no alarm
    bandwidth_hz: float = math.inf
    gain: int = UNIT_GAIN  # from the sensor's counts to the model's
    sensor_ids: tuple[str, ...] = ("",)  # tell one sensor's baseline from another's
    axes: int = 1
    may_be_slow: bool = False  # so that a wake-up must last for the slow band

    @classmethod
    def for_model(
        cls,
        model: Model,
        healthy: str | None = None,
        bandwidth_hz: float = math.inf,
        gain: int = UNIT_GAIN,
        sensor_ids: tuple[str, ...] = ("",),
        axes: int = 1,
        may_be_slow: bool = False,
    ) -> "Design":
        rate = model.sample_rate_hz
        if not RATES_HZ[0] <= rate <= RATES_HZ[1]:
            raise InputError(
                f"A monitor runs at {RATES_HZ[0]} to {RATES_HZ[1]:,} Hz, and the model at {rate:g} Hz. "
                "Train with another --model-rate."
            )
        if model.window > min(_LONGEST_WINDOW, _LONGEST_WINDOW_SECONDS * rate):
            raise InputError(
                f"A monitor takes windows of up to {_LONGEST_WINDOW_SECONDS} s and {_LONGEST_WINDOW:,} "
                f"samples, and the model's has {model.window:,}. Train with a shorter --window."
            )
        labels = model.labels
        found = [label for label in labels if (label == healthy if healthy else is_healthy(label))]
        if not found:
            raise InputError(
                "The monitor must know which class is healthy, and the model has no class "
                f"{healthy or 'normal'!r}. Name one of {', '.join(labels)} with --healthy, or train with "
                "healthy recordings too."
            )
        return cls(model, tuple(map(labels.index, found)), bandwidth_hz, gain, sensor_ids, axes, may_be_slow)

    @property
    def machine(self) -> Machine | None:
        """As the model was trained, if it takes one at run time."""
        return self.model.graph.machine

    @cached_property
    def meter(self) -> VelocityMeter:
        return VelocityMeter(self.model.sample_rate_hz, self.bandwidth_hz)

    @cached_property
    def wide_band(self) -> WideBand:
        return WideBand.of(self.model.sample_rate_hz, self.bandwidth_hz, self.meter.top_hz, self.axes)

    @property
    def growths(self) -> tuple[int, int]:
        """The growth over the baseline for `warning` and `danger`: of the impacts, or else of the RMS."""
        return _IMPACT_GROWTHS if self.machine else _RMS_GROWTHS

    @property
    def first_velocity_samples(self) -> int:
        return self.meter.first_slow_samples if self.may_be_slow else self.meter.first_frame_samples

    @property
    def turn_windows(self) -> int:
        """The windows after a gap until every value is known. Three axes take turns of this length."""
        return math.ceil(self.first_velocity_samples / self.model.window)

    @property
    def averages_frames(self) -> bool:
        """A window is shorter than a frame."""
        return self.model.window < self.meter.first_frame_samples

    @property
    def wake_samples(self) -> int:
        return self.axes * self.turn_windows * self.model.window

    @property
    def window_seconds(self) -> float:
        return self.model.window / self.model.sample_rate_hz

    @property
    def windows_per_step(self) -> int:
        """Short windows need higher counts, or the ringing of one knock would raise an alarm."""
        return math.ceil(_USUAL_WINDOW_SECONDS / self.window_seconds)

    @cached_property
    def batch(self) -> int:
        """How many healthy windows in a row the baseline takes at a time."""
        return min(_BATCH * self.windows_per_step, _LONGEST_BATCH)

    @property
    def clock_samples(self) -> int:
        """The rate is measured over this many, so that a time stamp one sample out is 0.1% at most."""
        return max(1024, round(self.model.sample_rate_hz / 2))

    @cached_property
    def centi_rpm_range(self) -> tuple[int, int]:
        """The speeds that the model's guard lets through."""
        if self.machine and self.model.rpm_range:
            guard = SpeedOutside.for_range(self.model.rpm_range)
            return guard.low, guard.high
        for node in self.model.graph.nodes:
            if isinstance(node.operator, SpeedOutside):
                return node.operator.low, node.operator.high
        return 0, NONE

    def model_speed(self, centi_rpm: int, milli_hz: int) -> int:
        """A sensor clock that runs fast makes the shaft look slow to the model.

        The correction never pushes a speed out of the model's range, where nothing would be diagnosed.
        """
        slowest, fastest = self.centi_rpm_range
        corrected = saturate((centi_rpm * self.meter.milli_hz + milli_hz // 2) // milli_hz)
        return min(max(corrected, slowest), fastest) if slowest <= centi_rpm <= fastest else corrected

    @cached_property
    def band_edges(self) -> tuple[int, ...]:
        """Bands of equal ratio. A narrow range lies in the middle of one, so that no edge splits it."""
        lowest, highest = self.model.rpm_range or _USUAL_RPM
        ratio = max(_NARROWEST_BAND, (highest / lowest * _RANGE_MARGIN**2) ** (1 / (BANDS - 1)))
        middle = 100 * math.sqrt(lowest * highest)
        edges = [min(NONE, round(middle * ratio ** (edge - BANDS / 2 + 0.5))) for edge in range(BANDS + 1)]
        return tuple(edges) if self.model.rpm_range else (0, *edges[1:-1], NONE)

    def band_of(self, centi_rpm: int) -> int:
        """BANDS for a speed outside them all."""
        return 0 if centi_rpm == NONE else (bisect_right(self.band_edges, centi_rpm) - 1) % (BANDS + 1)

    @cached_property
    def lines_signature(self) -> int:
        """Learned lines are good only for the same bearings and window."""
        bearings = self.machine and [vars(bearing) for bearing in self.machine.bearings]
        return zlib.crc32(json.dumps([bearings, self.model.window]).encode())

    @cached_property
    def signatures(self) -> tuple[int, ...]:
        """A saved block is good only where its bands, answers and levels mean the same."""
        meaning = [self.band_edges, self.model.answers, self.meter.milli_hz, self.meter.bins, self.batch]
        return tuple(zlib.crc32(json.dumps([*meaning, sensor]).encode()) for sensor in self.sensor_ids)

    def settings(
        self,
        options: AlarmOptions,
        counts_per_g: float | None,
        centi_rpm: int = NONE,
        speed_is_measured: bool = False,
        noise_g: float = 0,
        converter_noise_g: float = 0,
    ) -> Settings:
        if counts_per_g is None and (options.machine_class or options.stopped_below):
            option = "--machine-class" if options.machine_class else "--stopped-below"
            raise InputError(
                f"{option} needs samples in physical units. Give --sensitivity, such as '100 mV/g' or "
                "'256 counts/g', or for recordings of acceleration, --unit."
            )
        stopped_g, noisiest_g = options.stopped_below, 0.0
        if stopped_g is None:
            stopped_g = max(_STOPPED_G, 1.25 * converter_noise_g) if counts_per_g else 0
            noisiest_g = max(_NOISIEST_G, 2 * noise_g, 2 * converter_noise_g)
        limits = MACHINE_CLASSES[options.machine_class] if options.machine_class else (0, 0, 0)
        zone_b, zone_c, zone_d = (round(limit * 1000) for limit in limits)
        return Settings(
            nano_g_per_count=nano_g(counts_per_g) if counts_per_g else NOMINAL_NANO_G,
            centi_rpm=centi_rpm,
            speed_is_measured=int(speed_is_measured),
            stopped_below_micro_g=round(stopped_g * 1e6),
            settle_windows=math.ceil(options.settle / (self.axes * self.window_seconds)),
            persistence=options.persistence or _PERSISTENCE * self.windows_per_step,
            waking_weight=1 if options.persistence else _PERSISTENCE // _WAKE_UPS,
            level_percent=round(options.level_factor * 100),
            zone_b=zone_b,
            zone_c=zone_c,
            zone_d=zone_d,
            alarm_zone=ZONES.index(options.alarm_zone),
            noise_below_micro_g=round(noisiest_g * 1e6),
            sensor_noise_micro_g=round(noise_g * 1e6),
            rough_um_s=_ROUGH_UM_S if counts_per_g and not options.machine_class else 0,
        )


def nano_g(counts_per_g: float) -> int:
    return min(max(1, round(1e9 / counts_per_g)), NONE)
