"""One report for the machine, from what is known of each axis."""

from collections.abc import Sequence

from ballpass.codegen.monitor.integers import NONE, saturate
from ballpass.codegen.monitor.memory import Memory
from ballpass.codegen.monitor.options import AXES
from ballpass.codegen.monitor.report import FIELDS, Report, State


def report_state(report: Report, turning: int, by_signal: bool) -> int:
    """A machine runs if any axis shows it. Takes and gives a bit for each axis whose latest window did."""
    own = 1 << report.axis
    if report.state in (State.RUNNING, State.STARTING, State.SPEED_OUT_OF_RANGE):
        return turning | own
    if report.state == State.STOPPED and turning & own:
        turning %= own  # the later axes were heard before this one fell quiet
    turning &= ~own
    if report.state == State.STOPPED and by_signal and turning:
        report.state = State.RUNNING
    return turning


def report_levels(report: Report, latest: Sequence[Report]) -> None:
    """From the latest whole turn of each axis. Adding one wraps NONE to 0, so that it ranks lowest."""
    for member, field in FIELDS.items():
        if field.leader:
            ranks = [(getattr(each, field.leader) + 1) % 2**32 for each in latest]
            setattr(report, member, getattr(latest[ranks.index(max(ranks))], member))
    for member in ("impact_micro_g", "baseline_impact_micro_g"):
        # Each fault rings in its own direction, so the largest axis says little about its size.
        known = [size for each in latest if (size := getattr(each, member)) != NONE]
        setattr(report, member, saturate(sum(known)) if known else NONE)
    for axis, each in zip(AXES, latest, strict=True):
        setattr(report, f"velocity_{axis}_um_s", each.velocity_um_s)
        setattr(report, f"zone_{axis}", each.zone)


def report_alarms(report: Report, memories: Sequence[Memory]) -> None:
    """The axis with the worst severity names the cause."""
    worst = max(memories, key=lambda memory: memory.severity)
    report.severity, report.cause, report.bearing = worst.severity, worst.cause, worst.bearing
    for memory in memories:
        report.alarms |= memory.alarms
