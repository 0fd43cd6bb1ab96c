"""Telling a machine that stands still from one that runs, where no tachometer says which.

The floor passes a neighbour's bass, but little treble. So treble is either the sensor's noise or the machine.
"""

from dataclasses import replace

from ballpass.codegen.monitor.baseline import READY_BATCHES
from ballpass.codegen.monitor.design import Settings
from ballpass.codegen.monitor.integers import root, saturate
from ballpass.codegen.monitor.memory import MOST_STEPS, Band, Memory
from ballpass.codegen.monitor.report import Report
from ballpass.codegen.monitor.velocity import Spectrum

NOISE_UM_S = 1400  # more velocity than a sensor's noise gives
NOISE_CENTI_KURTOSIS = 400
AMBIENT_PARTS = 2  # noise below the loudest baseline over this is not the machine
IDLE_MICRO_G, IDLE_UM_S = 20_000, 500  # levels below both are never learned
# The most that an idle machine is taken to get from its neighbours, and the treble that it usually gets.
NEIGHBOUR_MICRO_G, NEIGHBOUR_TREBLE_MICRO_G, FLOOR_TREBLE_MICRO_G = 100_000, 30_000, 3000
START_GROWTH = 2  # of the treble
# In halves: a line's power grows so much at a start, and so much more than the whole signal's.
NEW_LINE_HALVES, OUTGROWN_HALVES = 4, 3
SHAFT_RANGES = 3  # the lowest of the peaks, up to about 130 Hz, where an imbalance shows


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
    """Whether the sensor and the floor could make this noise by themselves. A stop is never a rise."""
    stated = settings.sensor_noise_micro_g  # which is a typical figure
    bounds = stated * 11 // 8, _from_steps(memory.quietest % MOST_STEPS) * 5 // 4
    beyond = any(0 < bound <= spectrum.treble_micro_g - FLOOR_TREBLE_MICRO_G for bound in bounds)
    too_loud = report.rms_micro_g >= settings.noise_below_micro_g if spectrum.noise.dull else beyond
    loudest, rms = max(band.rms for band in memory.bands), report.rms_micro_g
    machine = too_loud or spectrum.humped or spectrum.noise.resonant or 0 < loudest < rms - rms // 4
    return not machine or rms < min(loudest // AMBIENT_PARTS, NEIGHBOUR_MICRO_G)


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


def borrow_levels(memory: Memory, other: Memory, index: int, report: Report, settings: Settings) -> bool:
    """An axis too faint to have learned anything takes a louder one's levels. Gives whether it did.

    Otherwise a fault that shook it alone would pass for a start. A loud machine's would hide too much.
    """
    theirs, busy = other.bands[index], memory.bands[index].batches or memory.batch.windows or memory.hold_off
    louder = report.rms_micro_g <= theirs.rms < NEIGHBOUR_MICRO_G and theirs.batches >= READY_BATCHES
    if busy or not louder or may_be_idle(memory, settings, theirs):
        return False
    memory.bands[index] = replace(theirs, velocity=max(theirs.velocity, report.velocity_um_s))
    memory.peaks = bytes(map(max, memory.peaks, other.peaks))
    return True


def usual_treble(band: Band, settings: Settings) -> int:
    """0 unless the band may be the standstill."""
    return _from_steps(band.treble % MOST_STEPS) if settings.listens_for_stops else 0


def note_peaks(memory: Memory, index: int, treble: int, spectrum: Spectrum) -> bool:
    """Keeps the highest peaks of what may be the standstill. Gives whether one rose by an eighth.

    Of two windows at one speed, the one with twice the treble is a knock or the machine, and is left out.
    """
    band, batch = memory.bands[index], memory.batch
    usual = (band.treble if band.batches or batch.band != index else batch.treble) % MOST_STEPS
    if treble == MOST_STEPS or 0 < START_GROWTH * usual**2 <= treble**2:
        return False
    kept = bytes(len(memory.peaks)) if START_GROWTH * treble**2 <= usual**2 else memory.peaks
    memory.peaks = bytes(map(max, kept, map(to_steps, spectrum.peaks_micro_g)))
    return any(8 * now > 9 * before for now, before in zip(memory.peaks, kept, strict=True))


def may_have_started(band: Band, report: Report, spectrum: Spectrum, settings: Settings) -> bool:
    """By the levels alone."""
    doubled = 0 < START_GROWTH * usual_treble(band, settings) <= spectrum.treble_micro_g
    return doubled and report.rms_micro_g >= band.rms + band.rms // 4


def has_started(memory: Memory, band: Band, report: Report, spectrum: Spectrum, settings: Settings) -> bool:
    """A start adds treble and lines, and changes the spectrum's shape.

    An imbalance adds no treble, noise no line, and a machine that only grows louder keeps its shape.
    """
    usual, treble, rms = usual_treble(band, settings), spectrum.treble_micro_g, report.rms_micro_g
    louder = may_have_started(band, report, spectrum, settings)
    brighter = treble * band.rms // max(rms, 1) > 5 * usual // 4
    # Unless the treble has outgrown the RMS, a line must. So they are turned down to the baseline's RMS.
    first, halves, scale = (
        (0, NEW_LINE_HALVES, band.rms) if brighter else (SHAFT_RANGES, OUTGROWN_HALVES, rms)
    )
    grown = any(
        saturate(line * band.rms // max(scale, 1)) ** 2 > halves * _from_steps(peak) ** 2 // 2
        for line, peak in zip(spectrum.lines_micro_g[first:], memory.peaks[first:], strict=True)
    )
    # Faint lines come and go, so they need last only as long as an alarm's cause.
    return louder and (grown or memory.starts >= settings.persistence)


def seems_running(memory: Memory, rms: int) -> bool:
    """For a faint window that comes too soon after a gap to have a spectrum."""
    return 0 < memory.running_from <= to_steps(rms)


def follow_treble(band: Band, spectrum: Spectrum, settings: Settings) -> bool:
    """A step at a time, so that slow growth never looks like a start. Gives whether it moved."""
    grown = 0 < 5 * usual_treble(band, settings) < 4 * spectrum.treble_micro_g
    band.treble += grown
    return grown
