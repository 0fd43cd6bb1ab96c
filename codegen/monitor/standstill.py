"""Telling a machine that stands still from one that runs, where no tachometer says which.

The floor passes a neighbour's bass, but little treble. So treble is either the sensor's noise or the machine.
"""

from ballpass.codegen.monitor.design import Settings
from ballpass.codegen.monitor.integers import root
from ballpass.codegen.monitor.memory import Band, Memory
from ballpass.codegen.monitor.report import Report
from ballpass.codegen.monitor.velocity import Spectrum

NOISE_UM_S = 1400  # more velocity than a sensor's noise gives
NOISE_CENTI_KURTOSIS = 400
AMBIENT_PARTS = 2  # noise below the loudest baseline over this is not the machine
IDLE_MICRO_G, IDLE_UM_S = 20_000, 500  # levels below both are never learned
# The most that an idle machine is taken to get from its neighbours, and the treble that it usually gets.
NEIGHBOUR_MICRO_G, NEIGHBOUR_TREBLE_MICRO_G, FLOOR_TREBLE_MICRO_G = 100_000, 30_000, 3000
START_GROWTH = 2  # of the treble
SURE_GROWTH = 5  # at which it need not outgrow the RMS, since the sensor's noise may have hidden some
LEAK_PARTS = 48  # a hiss may add its treble over this to the bass
MOST_STEPS = 255


def to_steps(micro_g: int) -> int:
    """A level in a byte, rounded up. 0 stands for one that is not known."""
    return min(root(micro_g // 2) + 1, MOST_STEPS)


def _from_steps(steps: int) -> int:
    return 2 * steps * steps


def _is_below(micro_g: int, limit: int, settings: Settings) -> bool:
    """Apart from the sensor's stated noise."""
    return micro_g**2 < limit**2 + settings.sensor_noise_micro_g**2


def is_plain(report: Report, spectrum: Spectrum) -> bool:
    """It has no lines but faint ones, and no impacts."""
    return spectrum.flat and report.centi_kurtosis < NOISE_CENTI_KURTOSIS


def note_quietest(memory: Memory, report: Report, spectrum: Spectrum) -> bool:
    """Gives whether it fell, which it does by an eighth of its steps at least, to spare the flash."""
    steps = to_steps(spectrum.treble_micro_g)
    fell = is_plain(report, spectrum) and (not memory.quietest or 8 * steps < 7 * memory.quietest)
    memory.quietest = steps if fell else memory.quietest
    return fell


def is_background(memory: Memory, report: Report, spectrum: Spectrum, settings: Settings) -> bool:
    """Whether the sensor and the floor could make this noise by themselves."""
    stated = settings.sensor_noise_micro_g  # which is a typical figure
    bounds = stated * 11 // 8, _from_steps(memory.quietest % MOST_STEPS) * 5 // 4
    beyond = any(0 < bound <= spectrum.treble_micro_g - FLOOR_TREBLE_MICRO_G for bound in bounds)
    too_loud = report.rms_micro_g >= settings.noise_below_micro_g if spectrum.noise.dull else beyond
    ambient = min(max(band.rms for band in memory.bands) // AMBIENT_PARTS, NEIGHBOUR_MICRO_G)
    return not (too_loud or spectrum.humped or spectrum.noise.resonant) or report.rms_micro_g < ambient


def idle_treble(report: Report, spectrum: Spectrum, settings: Settings) -> int:
    """The treble in steps, or MOST_STEPS if no neighbour could give this window."""
    treble, rms = spectrum.treble_micro_g, report.rms_micro_g
    own = spectrum.noise.ringing and not spectrum.noise.dull  # which a floor would not have passed
    faint = _is_below(treble, NEIGHBOUR_TREBLE_MICRO_G, settings) and rms < NEIGHBOUR_MICRO_G
    return to_steps(treble) if treble and faint and not own else MOST_STEPS


def is_like_standstill(memory: Memory, treble: int) -> bool:
    """It has about the treble, in steps, that the machine had before it was seen to start."""
    return 0 < treble < MOST_STEPS and 6 * treble < 7 * memory.standstill


def may_be_idle(memory: Memory, settings: Settings, levels: Band) -> bool:
    faint = _is_below(levels.rms, IDLE_MICRO_G, settings) and levels.velocity < IDLE_UM_S
    return settings.listens_for_stops and (faint or is_like_standstill(memory, levels.treble))


def _usual_treble(band: Band, settings: Settings) -> int:
    """0 unless the band may be the standstill."""
    return _from_steps(band.treble % MOST_STEPS) if settings.listens_for_stops else 0


def has_started(band: Band, report: Report, spectrum: Spectrum, settings: Settings) -> bool:
    """A start adds bass, and more treble.

    An imbalance adds no treble, a hiss no bass, and a machine that only grows louder keeps its shape.
    """
    usual, treble = _usual_treble(band, settings), spectrum.treble_micro_g
    brighter = 8 * (treble * band.rms // max(report.rms_micro_g, 1)) > 9 * usual
    deeper = spectrum.bass_micro_g**2 > (17 * _from_steps(band.bass) // 16) ** 2 + (treble // LEAK_PARTS) ** 2
    louder = 0 < START_GROWTH * usual <= treble and report.rms_micro_g >= band.rms + band.rms // 4
    return louder and deeper and (brighter or treble >= SURE_GROWTH * usual)


def follow_treble(band: Band, spectrum: Spectrum, settings: Settings) -> bool:
    """A step at a time, so that slow growth never looks like a start. Gives whether it moved."""
    grown = 0 < 5 * _usual_treble(band, settings) < 4 * spectrum.treble_micro_g
    band.treble += grown
    return grown
