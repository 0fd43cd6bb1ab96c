"""Wall time of the commands and the reference: python tests/benchmarks/commands.py CWRU_FOLDER"""

import sys
import tempfile
import time
from pathlib import Path

from reading import measure


def time_commands(data, work):
    model, physics, project = work / "cfnn.onnx", work / "physics.onnx", work / "project"
    one = next(path for path in sorted(data.iterdir()) if path.stem == "105")
    bearing, reading = ("--bearing", 6205), ("--rate", 12000, "--channel", "DE")
    measure("--help", "--help")
    measure("demo", "demo", "--out", work / "demo")
    measure(
        "train, vector-CFNN", "train", data, "--model", "vector-cfnn", "--split", "random", "--out", model
    )
    for name in ("mlp", "rbf", "som"):
        measure(f"train, {name}", "train", data, "--model", name, *bearing, "--out", work / f"{name}.onnx")
    measure(
        "train, geometry alone", "train", *bearing, "--rpm", "1700:1800", "--rate", 12000, "--out", physics
    )
    measure("predict, 10 s", "predict", model, one, *reading)
    measure("evaluate, all", "evaluate", model, data)
    measure("replay, all", "replay", physics, data)
    measure("generate", "generate", model, "--out", project)
    measure("build", "build", project)
    measure("verify, no data", "verify", project)
    measure("verify, all", "verify", project, data)
    measure("bench", "bench", project)
    measure("report", "report", project, "--out", work / "report.html")
    return model


def time_reference(path, data):
    from ballpass.codegen import load_model
    from ballpass.trainer import read_windows

    model = load_model(path)
    samples = read_windows(model, data).samples
    for count, repeats in ((1, 500), (len(samples), 1)):
        start = time.perf_counter()
        for _ in range(repeats):
            model.diagnose(samples[:count])
        rate = count * repeats / (time.perf_counter() - start)
        print(f"diagnose, {count} at a time: {rate:,.0f} windows a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cwru = Path(sys.argv[1])
        time_reference(time_commands(cwru, Path(folder)), cwru)
