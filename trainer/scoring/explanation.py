"""A recording's findings, in sentences."""

from collections.abc import Iterator, Sequence

from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.operators.machine import Cause, Machine
from ballpass.trainer.bearings import Orders
from ballpass.trainer.data.labels import ABNORMAL
from ballpass.trainer.families.physics.limits import NARROW_RATE
from ballpass.trainer.scoring.findings import Findings

_SPEED_ERROR = 1.01  # of a speed that is found
_ONCE_A_TURN = 0.035  # impacts this near to order 1 follow the shaft


def why_unknown(cause: Cause, rate: float) -> str:
    if cause == Cause.TOO_FAST:
        return (
            "No fault was found, but at this speed a damaged inner race would strike too fast for the model "
            "to show. Record at a higher sample rate, or train a model for a narrower --rpm."
        )
    if cause == Cause.STOPPED:
        return (
            "The signal shows no running machine: it has no impacts, and at most one tone that stands out. "
            "Check that the machine was running, that the sensor is fixed to it, and that the speed is right."
        )
    if rate < NARROW_RATE:
        return (
            "There are signs of impacts, but at this sample rate they could also come from a healthy "
            "bearing, from mains hum or from uneven knocks. Record at a higher sample rate."
        )
    return (
        "There are signs of impacts, but they could also be mains hum, loud tones that beat, such as a "
        "drive's, or knocks with no steady rhythm. Give --mains, or record at another steady speed."
    )


def explain(verdict: str, findings: Findings, machine: Machine, bearings: Sequence[Orders]) -> Iterator[str]:
    """For a verdict that rests on diagnosed windows."""
    yield from _speed(findings, machine)
    if not is_healthy(verdict):
        yield from _impacts(verdict, findings, machine)
    if findings.bearing is not None and len(bearings) > 1:
        first, second = findings.bearing, findings.alike_bearing
        if second is None:
            yield f"The damage is in {bearing_name(bearings, first)}."
        else:
            yield (
                f"The damage is in {bearing_name(bearings, first)} or in {bearing_name(bearings, second)}. "
                "Their fault frequencies are too close to tell apart."
            )
    for at, orders in enumerate(bearings):
        if orders.estimated:
            yield (
                f"The orders of {bearing_name(bearings, at)} are an estimate from its dimensions. "
                "To be sure, give the maker's figures with --orders or --catalogue."
            )


def _speed(findings: Findings, machine: Machine) -> Iterator[str]:
    slowest, fastest = machine.centi_rpm_min / 100, machine.centi_rpm_max / 100
    if findings.rpm_source == "corrected":
        stated = " to ".join(f"{rpm:g}" for rpm in dict.fromkeys((slowest, fastest)))
        yield (
            f"The shaft's harmonics contradict the stated {stated} rpm. They show {findings.rpm:.0f} rpm, "
            "which was used instead."
        )
    elif findings.rpm_source == "found":
        assert findings.rpm
        is_within = slowest / _SPEED_ERROR <= findings.rpm <= fastest * _SPEED_ERROR
        remark = "" if is_within else f", which is outside the stated {slowest:g} to {fastest:g} rpm"
        yield f"The speed was found from the vibration: {findings.rpm:.0f} rpm{remark}."
    elif findings.rpm is None and slowest < fastest:
        yield (
            f"No steady speed was found from {slowest:g} to {fastest:g} rpm. "
            "Check that the machine runs in that range, and give a narrower one or the speed with --rpm."
        )
    elif findings.rpm is None:
        yield f"The vibration does not confirm the stated {slowest:g} rpm. Check the speed."


def _impacts(verdict: str, findings: Findings, machine: Machine) -> Iterator[str]:
    if findings.impact_hz is None:
        return
    speed = "shaft speed" if findings.rpm else "the stated speed"
    order = f", {findings.impact_order:.3g} times {speed}" if findings.impact_order else ""
    size = f", with a size of {findings.impact_g:.2g} g" if findings.impact_g else ""
    yield f"Impacts repeat at {findings.impact_hz:.1f} Hz{order}{size}."
    if verdict == ABNORMAL and findings.rpm and abs((findings.impact_order or 0) - 1) < _ONCE_A_TURN:
        yield "They come once in each turn, which points to a loose part, a rub or a chipped tooth."
    elif verdict == ABNORMAL and not machine.bearings:
        yield "To learn which part makes them, give the bearings with --bearing, --geometry or --orders."
    elif verdict == ABNORMAL and findings.rpm and findings.bearing is None:
        yield "They fit no part of a bearing. If a gear or another shaft makes them, give --known-order."


def bearing_name(bearings: Sequence[Orders], at: int) -> str:
    if len(bearings) == 1:
        return "the bearing"
    return f"the {('first', 'second', 'third', 'fourth')[at]} bearing ({bearings[at].source})"
