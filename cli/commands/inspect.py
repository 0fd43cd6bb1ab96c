import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ballpass.cli.options.reading import (
    BearingOption,
    ChannelOption,
    GeometryOption,
    InterleavedOption,
    LabelOption,
    OrdersOption,
    RateOption,
    RpmOption,
    SensitivityOption,
    UnitOption,
)
from ballpass.cli.views.console import JsonOption, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ballpass.trainer.recordings import Inspection

log = logging.getLogger(__name__)


def run(
    file: Annotated[Path, typer.Argument(help="A recording, a manifest or a folder of recordings.")],
    rate: RateOption = None,
    channel: ChannelOption = None,
    unit: UnitOption = None,
    sensitivity: SensitivityOption = None,
    interleaved: InterleavedOption = None,
    rpm: RpmOption = None,
    label: LabelOption = "label",
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the signal and its spectra, as .html, .png, .svg or .pdf."),
    ] = None,
    bearing: BearingOption = None,
    geometry: GeometryOption = None,
    orders: OrdersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how a recording or a data set is read, and what would spoil training."""
    from ballpass.trainer.bearings import choose_orders
    from ballpass.trainer.recordings import ReadOptions, inspect_data

    if plot:
        from ballpass.trainer.plots.files import check_plot_path

        check_plot_path(plot)
    fault_orders = choose_orders(bearing, geometry, orders)
    options = ReadOptions(rate, channel, unit, sensitivity, rpm, label, interleaved)
    with progress_bar("Reading") if file.is_dir() else nullcontext() as progress:
        inspection = inspect_data(file, options, progress)
    if plot:
        from ballpass.trainer.plots.inspection import plot_inspection

        plot_inspection(inspection, plot, fault_orders)
        _say_what_is_left_out(inspection)
    if as_json:
        print_json(inspection.as_dict())
        return
    (_print_dataset if inspection.is_dataset else _print_file)(inspection)
    _print_findings(inspection)
    if plot:
        print(f"Wrote {plot}")


def _say_what_is_left_out(inspection: "Inspection") -> None:
    from ballpass.trainer.recordings.names import listed

    shown = {id(summary) for summary, _ in inspection.excerpts}
    if not (left := [one for one in inspection.channels if id(one) not in shown]):
        return
    if inspection.is_dataset:
        classes = Counter(one.label or "no label" for one in left)
        kind, remedy = "recordings", "Inspect a file alone to see it."
        names = [f"{count:,} of '{label}'" for label, count in classes.items()]
    else:
        kind, remedy, names = "channels", "Give --channel to see one.", [one.name for one in left]
    total = len(inspection.channels)
    log.info(f"The plot shows {len(shown)} of {total:,} {kind}, and leaves out {listed(names)}. {remedy}")


def _print_file(inspection: "Inspection") -> None:
    print(f"{inspection.path}: {inspection.channels[0].format}")
    _print_sources(inspection)
    if inspection.ignored:
        print("Not channels: " + ", ".join(f"{name} ({why})" for name, why in inspection.ignored.items()))
    print()
    print_table(
        ["channel", "samples", "rate Hz", "unit", "mean", "RMS"],
        [
            [
                one.name,
                f"{one.samples:,}",
                _rate(one.sample_rate_hz),
                one.unit or "-",
                f"{one.mean:.6g}",
                f"{one.rms:.4g}",
            ]
            for one in inspection.channels
        ],
    )


def _print_dataset(inspection: "Inspection") -> None:
    recordings = inspection.channels
    print(f"{inspection.path}: {len(recordings):,} recordings")
    print(f"Format: {_tally(one.format for one in recordings)}")
    print(f"Channel: {_tally(one.name for one in recordings)}")
    _print_sources(inspection)
    print()
    rows = []
    for label in dict.fromkeys(one.label for one in recordings):
        own = [one for one in recordings if one.label == label]
        rows.append(
            [
                label or "(no label)",
                len(own),
                f"{sum(one.samples for one in own):,}",
                _span(one.sample_rate_hz for one in own),
                _span(rpm for one in own for rpm in one.rpm_range or [one.rpm]),
                _span((one.rms_as_read for one in own), digits=3),
            ]
        )
    print_table(["class", "recordings", "samples", "rate Hz", "rpm", "RMS"], rows)


def _print_sources(inspection: "Inspection") -> None:
    rates, units = [], []
    for one in inspection.channels:
        rates.append(f"{one.sample_rate_hz:g} Hz from {one.rate_source}" if one.sample_rate_hz else "unknown")
        converted = f", read as {one.read_as}" if one.read_as != one.unit else ""
        units.append(f"{one.unit} from {one.unit_source}{converted}" if one.unit else "not stated")
    print(f"Sample rate: {_tally(rates)}")
    print(f"Unit: {_tally(units)}")


def _print_findings(inspection: "Inspection") -> None:
    from ballpass.trainer.recordings.names import listed

    if inspection.assumed:
        print("\nAssumed:")
    for message, files in inspection.assumed.items():
        print(f"- {listed(files, most=3)}: {message}")
    subjects = defaultdict(list)
    for finding in inspection.findings:
        subjects[finding.message].append(" and ".join(finding.subjects))
    print("\nTo look at before training:" if subjects else "\nNothing was found that would spoil training.")
    for message, names in subjects.items():
        print(f"- {listed(names)}: {message}")


def _tally(values: Iterable[str]) -> str:
    counts = Counter(values)
    if len(counts) == 1:
        return next(iter(counts))
    commonest = "; ".join(f"{value} ({count})" for value, count in counts.most_common(4))
    return commonest + ("; and others" if len(counts) > 4 else "")


def _rate(hz: float | None) -> str:
    return f"{hz:g}" if hz else "?"


def _span(values: Iterable[float | None], digits: int = 6) -> str:
    known = sorted(value for value in values if value is not None)
    return " to ".join(dict.fromkeys(f"{value:.{digits}g}" for value in known[:1] + known[-1:])) or "?"
