from pathlib import Path
from typing import Annotated, Any

import typer

from ballpass.cli.console import JsonOption, print_json, progress_bar
from ballpass.cli.reading import ChannelOption, LabelOption, RateOption, SensitivityOption, UnitOption
from ballpass.cli.scores import check_destination, print_training
from ballpass.codegen.errors import InputError
from ballpass.trainer.settings import TrainSettings


def _option(description: str, metavar: str) -> Any:
    return typer.Option(help=description, metavar=metavar, show_default=False)


def run(
    network: Annotated[
        Path, typer.Argument(metavar="NET.onnx", help="A float network that takes one window.")
    ],
    data: Annotated[Path, typer.Argument(help="Labelled recordings: a manifest, or a folder of classes.")],
    out: Annotated[Path, _option("The model file to write.", "M.onnx")],
    labels: Annotated[
        str | None, _option("The class of each output. Default: the data's, sorted.", "A,B,C")
    ] = None,
    rate: RateOption = None,
    model_rate: Annotated[
        float | None, _option("The rate that the network takes. Default: the data's lowest.", "HZ")
    ] = None,
    channel: ChannelOption = None,
    unit: UnitOption = None,
    sensitivity: SensitivityOption = None,
    network_unit: Annotated[
        str | None, _option("The unit that the network takes. Default: the files'.", "UNIT")
    ] = None,
    counts_per_unit: Annotated[
        float | None, _option("The scale to int16. Default: from the data.", "N")
    ] = None,
    label: LabelOption = "label",
    window: Annotated[
        int | None, _option("Samples in a window, if the network leaves that open.", "N")
    ] = None,
    weight_bits: Annotated[
        int | None, _option("8 to 14. Default: the fewest that keep the answers.", "N")
    ] = None,
    split: Annotated[
        str | None,
        _option("What to keep out of calibration. Default: random.", "random|time|recording|COLUMN"),
    ] = None,
    seed: Annotated[int, _option("The same seed and data give the same model.", "N")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Quantise a float ONNX network that was trained elsewhere, and score it."""
    from ballpass.codegen.model_file import save_model
    from ballpass.trainer import ReadOptions, import_network

    settings = TrainSettings(
        window=window,
        model_rate=model_rate,
        counts_per_unit=counts_per_unit,
        label=label,
        split=split,
        seed=seed,
    )
    check_destination(out)
    if out.exists() and network.exists() and out.samefile(network):
        raise InputError(f"{out}: that is the network itself, which would be lost. Give --out another name.")
    options = ReadOptions(rate, channel, unit, sensitivity)
    with progress_bar("Quantising") as progress:
        training = import_network(
            network,
            data,
            settings,
            options,
            progress,
            labels=None if labels is None else labels.split(","),
            network_unit=network_unit,
            weight_bits=weight_bits,
        )
        progress(1)
    save_model(training.model, out)
    if as_json:
        print_json(training.as_dict())
    else:
        print_training(training, out)
