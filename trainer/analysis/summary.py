"""A machine's condition in plain sentences."""

import re
from collections.abc import Iterator

from ballpass.codegen.monitor.options import DEFAULT_MACHINE_CLASS
from ballpass.codegen.monitor.velocity import ZONED_CENTI_RPM
from ballpass.trainer.analysis.condition import LONE_WINDOW_DB, Axis, Condition
from ballpass.trainer.families.physics.limits import NARROW_RATE
from ballpass.trainer.recordings.names import listed
from ballpass.trainer.scoring.explanation import bearing_name
from ballpass.trainer.scoring.verdict import UNDIAGNOSED, is_fault

_PARTS = {"outer": "the outer race", "inner": "the inner race", "ball": "a ball or roller"}
_ANSWERS = {
    "normal": "No bearing fault was found.",
    "unknown": "The bearings could not be diagnosed from this recording.",
    "sensor_fault": "The signal is flat, stuck or clipped, so check the sensor and its range.",
}
_ZONES = {
    "A": "as good as a new machine's",
    "B": "acceptable for long running",
    "C": "too high for long running",
    "D": "high enough to do damage",
}
_STRONG_SHARE, _STRONG_DB, _FEWEST_SURE_WINDOWS, _FAIR_SHARE = 0.9, 18, 3, 2 / 3
_STRAY_SHARE = 0.05  # of a healthy recording's windows may show a fault


def headline(condition: Condition) -> str:
    axis, roughest = condition.clearest, condition.roughest
    said = [_finding(axis), *cautions(condition)]
    if roughest.imbalance:
        said.append("The machine is probably out of balance.")
    elif roughest.zone in ("C", "D"):
        said.append(f"The vibration is {_ZONES[roughest.zone]}.")
    return " ".join(said)


def cautions(condition: Condition) -> Iterator[str]:
    """What the clearest axis's verdict alone would hide."""
    axis = condition.clearest
    if is_fault(axis.verdict):
        others = {_finding(each): each.name for each in condition.axes if _is_another_fault(each, axis)}
        yield from (f"On {name}, {said[0].lower()}{said[1:]}" for said, name in others.items())
    elif condition.stray:
        yield f"But one window of {condition.stray.name} shows a faint one, so record again for longer."
    elif any(
        len(each.prediction.outvoted) > max(1, _STRAY_SHARE * each.agreeing[1]) for each in condition.axes
    ):
        yield "But a part of the recording shows one, so record again."
    elif axis.verdict not in UNDIAGNOSED and axis.prediction.model.sample_rate_hz < NARROW_RATE:
        yield "But this sample rate is too low to show most faults."
    broken = [each.name for each in condition.axes if each.verdict == "sensor_fault"]
    if broken and axis.verdict != "sensor_fault":
        yield f"Check the sensor on {listed(broken)}, whose signal is flat, stuck or clipped."


def _is_another_fault(axis: Axis, clearest: Axis) -> bool:
    def fault(of: Axis) -> tuple[str, int | None]:
        return of.verdict, of.prediction.findings.bearing

    return axis.verdict in _PARTS and fault(axis) != fault(clearest)


def _finding(axis: Axis) -> str:
    if axis.verdict in _ANSWERS:
        return _ANSWERS[axis.verdict]
    is_weak = certainty(axis) == "weak"
    if axis.verdict not in _PARTS:
        return (
            f"There {'may be' if is_weak else 'are'} repeating impacts, which a sound machine does not have."
        )
    verb = "may be" if is_weak else "is"
    return f"{_PARTS[axis.verdict].capitalize()} of {_damaged_bearing(axis)} {verb} damaged."


def _damaged_bearing(axis: Axis) -> str:
    bearings, found = axis.prediction.bearings, axis.prediction.findings
    if len(bearings) == 1 and re.fullmatch(r"[^,]*\d[^,]*", bearings[0].source):  # a number, as it was typed
        return f"bearing {bearings[0].source}"
    return " or ".join(
        bearing_name(bearings, at) for at in (found.bearing, found.alike_bearing) if at is not None
    )


def certainty(axis: Axis) -> str:
    """Of a fault. It is a rule of thumb, not a probability."""
    agreeing, diagnosed = axis.agreeing
    if agreeing < max(_FAIR_SHARE * diagnosed, len(axis.prediction.answers) / 3):
        return "weak"
    if agreeing == 1 and axis.highest_line_db < LONE_WINDOW_DB:
        return "weak"
    is_steady = agreeing >= max(_STRONG_SHARE * diagnosed, _FEWEST_SURE_WINDOWS)
    return "strong" if is_steady and axis.highest_line_db >= _STRONG_DB else "fair"


def sentences(condition: Condition, machine_class: str | None) -> Iterator[str]:
    """What follows the headline. `machine_class` is the one that the user gave."""
    axis, prediction = condition.clearest, condition.clearest.prediction
    if axis.verdict not in UNDIAGNOSED:
        yield from _evidence(axis)
    if len(condition.axes) > 1:
        answers = listed(f"{each.name} is `{each.verdict}`" for each in condition.axes)
        yield f"Of the channels, {answers}."
    if prediction.findings.rpm_source == "stated":
        yield f"The speed is taken as stated: {prediction.findings.rpm:.0f} rpm."
    yield from prediction.explanation
    for each in condition.axes:
        if each is not axis and each.prediction.outvoted and not is_fault(axis.verdict):
            yield f"On {each.name}, {len(each.prediction.outvoted)} of the windows show a fault."
    if not is_fault(axis.verdict) and (rate := prediction.model.sample_rate_hz) < NARROW_RATE:
        yield f"Early faults ring mostly above {rate / 2:g} Hz, which this sample rate cannot show."
    yield from _velocity(condition, machine_class)


def _evidence(axis: Axis) -> Iterator[str]:
    (agreeing, diagnosed), prediction = axis.agreeing, axis.prediction
    windows = (
        f"{agreeing} of {diagnosed} windows give this answer" if diagnosed > 1 else "it rests on one window"
    )
    if is_fault(axis.verdict):
        lines = f", and its lines rise up to {axis.highest_line_db:.0f} dB above the noise"
        yield f"The evidence is {certainty(axis)}: {windows}{lines if axis.highest_line_db else ''}."
    elif prediction.machine and any(prediction.machine.baseline):
        yield f"{windows.capitalize()}, against the machine's own baseline."
    else:
        yield f"{windows.capitalize()}. With no baseline of this machine, a faint fault may go unseen."


def _velocity(condition: Condition, machine_class: str | None) -> Iterator[str]:
    axis = condition.roughest
    levels, unit = axis.levels, axis.prediction.recording.unit
    if axis.verdict == "sensor_fault":
        return
    if unit is None:
        yield "The samples' unit is unknown, so levels are left out. For those, give --unit or --sensitivity."
        return
    if unit != "g":
        remedy = " For those, give --sensitivity." if unit in ("V", "counts") else ""
        yield f"The samples are in {unit}, which is not an acceleration, so levels are left out.{remedy}"
        return
    if levels.velocity_rms_mm_s is None:
        yield "The recording is too short to give a velocity."
        return
    where = f" on {axis.name}" if len(condition.axes) > 1 else ""
    velocity = f"The velocity is {levels.velocity_rms_mm_s:.2f} mm/s RMS{where}"
    if axis.zone is None and axis.prediction.seems_stopped:
        yield f"{velocity}."
    elif axis.zone is None:
        yield f"{velocity}. ISO 20816-3 gives no zones below {ZONED_CENTI_RPM // 100} rpm."
    else:
        kind = (
            f"class {machine_class}"
            if machine_class
            else f"the assumed --machine-class {DEFAULT_MACHINE_CLASS}"
        )
        yield f"{velocity}, which is {_ZONES[axis.zone]}: ISO zone {axis.zone}, for {kind}."
    if axis.imbalance:
        yield f"Of that, {levels.shaft_1x_mm_s:.2f} mm/s is at shaft speed, which points to imbalance."
