"""Networks that read the raw waveform: the vector-CFNN, and the CFNN, CNN, FNN and ANN of its paper."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.families.base import Family, Fitted, Task
from ballpass.trainer.families.likeness import with_guard
from ballpass.trainer.families.waveform.architecture import choose_architecture
from ballpass.trainer.progress import Progress
from ballpass.trainer.settings import MOST_WEIGHTS, check_weights

if TYPE_CHECKING:
    from ballpass.trainer.families.waveform.network import Network

_QUICK_EPOCHS = 5
_BRIEF_WINDOWS, _MOST_BRIEF_EPOCHS = 80_000, 100  # a third of the usual training
_MOST_DESCRIBED_INPUTS = 16


class WaveformFamily(Family):
    gain_invariant = True
    uses_speed = False

    def __init__(self, task: Task) -> None:
        self.task = task
        self.labels = task.labels
        self.architecture = choose_architecture(task.settings)
        self.window = self.architecture.window
        if not self.architecture.rules:
            sizes = (self.architecture.features, *self.architecture.hidden, len(self.labels))
            remedy = "Give a smaller --hidden, or a shorter --window."
            check_weights(sizes, MOST_WEIGHTS, f"--model {task.settings.model}", remedy)
        self.epochs = task.settings.epochs
        self.slow = not self.epochs or self.epochs > _QUICK_EPOCHS

    def estimate_seconds(self, windows: int, fits: int) -> float:
        return fits * self.architecture.steps(windows, self.epochs) * self.architecture.step_seconds

    def shorten(self, windows: int) -> None:
        self.epochs = self.epochs or min(-(-_BRIEF_WINDOWS // windows), _MOST_BRIEF_EPOCHS)

    def fit(self, segments: Sequence[Segment], progress: Progress) -> Fitted:
        # Imported here, so that bad input is refused before the wait for torch.
        import torch

        from ballpass.trainer.families.waveform import fitting
        from ballpass.trainer.families.waveform.exporting import export
        from ballpass.trainer.families.waveform.network import Network
        from ballpass.trainer.families.waveform.quantising import quantise

        windows, notes = self._valid_windows(segments)
        random = torch.Generator().manual_seed(self.task.settings.seed)
        with fitting.single_thread():
            network = Network(self.architecture, len(self.labels), random)
            sampler = fitting.Sampler(segments, self.labels, self.window, random)
            fitting.fit_network(network, sampler, self.epochs, progress)
            graph = quantise(network, windows)
        whole = self.task.settings.model != "vector-cfnn"  # which is chosen for its speed
        scores = partial(fitting.float_scores, network)
        graph, guard_notes = with_guard(graph, self.labels, segments, scores, whole)
        onnx_network = export(network, len(self.labels))
        model = Model(graph, self.labels, self.task.sample_rate_hz, onnx_network, facts=_rule_facts(network))
        return Fitted(
            model,
            lambda samples, _: fitting.float_scores(network, samples),
            network.parameter_count,
            (*notes, *guard_notes),
        )

    def _valid_windows(self, segments: Sequence[Segment]) -> tuple[NDArray[np.int16], tuple[str, ...]]:
        """The windows that pass the sensor check, which alone may set the scales."""
        windows = cut_windows(segments, self.window)
        valid = SensorCheck.for_window(self.window).evaluate(windows.samples)[:, 0] == 0
        if lost := sorted(set(self.labels) - set(windows.labels[valid])):
            raise InputError(
                f"Every training window of class {lost[0]!r} is flat, stuck or heavily clipped. "
                "Check its recordings with `ballpass inspect`, and check --channel."
            )
        note = (
            f"{np.count_nonzero(~valid)} of {len(valid)} training windows are flat, stuck or heavily clipped."
        )
        return windows.samples[valid], () if valid.all() else (note,)


def _rule_facts(network: "Network") -> dict[str, Any]:
    """The fuzzy rules, in standard deviations of each input over the training data."""
    from ballpass.trainer.families.waveform.network import FuzzyClassifier

    fuzzy, architecture = network.classifier, network.architecture
    if not isinstance(fuzzy, FuzzyClassifier):
        return {}
    # The inputs whose memberships are narrowest decide most.
    centres, widths = fuzzy.normalised_memberships()
    shown = sorted(widths.log().mean(dim=0).argsort()[:_MOST_DESCRIBED_INPUTS].tolist())
    kind = {"gap": "channel", "gmp": "channel", "cap": "position", "cmp": "position"}.get(architecture.fusion)
    consequents = fuzzy.consequents()
    rules = {
        "inputs": [f"{kind or 'feature'} {index + 1}" for index in shown],
        "input_count": architecture.features,
        "centres": centres[:, shown].tolist(),
        "widths": widths[:, shown].tolist(),
        "weights": consequents.weights.T.tolist(),
        "bias": consequents.bias.tolist(),
    }
    return {"rules": rules}
