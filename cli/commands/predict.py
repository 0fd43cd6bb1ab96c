from pathlib import Path
from typing import Annotated

import typer

from ballpass.cli.options.reading import (
    ChannelOption,
    InterleavedOption,
    RateOption,
    RpmOption,
    SensitivityOption,
    UnitOption,
)
from ballpass.cli.views.console import JsonOption, print_json, print_table


def run(
    model: Annotated[Path, typer.Argument(metavar="M.onnx", help="A model from `train` or `import`.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One recording.")],
    rate: RateOption = None,
    rpm: RpmOption = None,
    channel: ChannelOption = None,
    unit: UnitOption = None,
    sensitivity: SensitivityOption = None,
    interleaved: InterleavedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Diagnose one recording, exactly as the firmware would."""
    from ballpass.codegen.graph.model_file import load_model
    from ballpass.trainer import ReadOptions, predict

    prediction = predict(
        load_model(model), file, ReadOptions(rate, channel, unit, sensitivity, rpm, interleaved=interleaved)
    )
    if as_json:
        print_json(prediction.as_dict())
        return
    counts = prediction.counts
    total = sum(counts.values())
    print(f"Verdict: {prediction.verdict}\n")
    print_table(["answer", "windows", "share"], [[name, n, f"{n / total:.1%}"] for name, n in counts.items()])
    if evidence := prediction.evidence:
        print()
        print_table(
            ["line", "found in", "Hz", "dB over floor"],
            [
                [
                    line.name,
                    f"{line.found_share:.0%}",
                    f"{line.frequency_hz:.1f}",
                    f"{line.above_floor_db:.1f}",
                ]
                for line in evidence
            ],
        )
