"""The detector that needs no fault recordings: it learns from the bearing's geometry and simulated faults."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import run_in_batches
from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.graph.model import Model
from ballpass.codegen.importing.calibration import run_layers
from ballpass.codegen.importing.layers import FloatDense, Layer
from ballpass.codegen.importing.quantiser import add_scores
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.bearings import PARTS
from ballpass.trainer.data.labels import TYPE_1_LABELS
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families.base import Family, Fitted, Task
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.physics.baseline import Baseline, learn_baseline
from ballpass.trainer.families.physics.examples import Examples, simulate_examples, simulate_segments
from ballpass.trainer.families.physics.front_end import FrontEnd
from ballpass.trainer.families.physics.hyperparameters import Hyperparameters
from ballpass.trainer.families.physics.layout import choose_layout
from ballpass.trainer.families.physics.limitations import limitations
from ballpass.trainer.families.physics.network import SCALES, Classifier
from ballpass.trainer.progress import Progress, no_progress, part_of
from ballpass.trainer.settings import check_weights, count_weights
from ballpass.trainer.simulator import LABELS

log = logging.getLogger(__name__)

HIDDEN = (32, 16)
EPOCHS = 40
_MOST_WEIGHTS = 250_000
_SUSPECT_SHARE = 0.2
_OVERLAID_SHARE = 0.1  # of the simulated machines, for faults laid over the user's recordings


class PhysicsFamily(Family):
    uses_speed = True
    quietest_counts = 32

    def __init__(self, task: Task, hyperparameters: Hyperparameters | None = None) -> None:
        settings = task.settings
        if settings.orders is None:
            raise InputError("--model physics needs the bearing. Give --bearing, --geometry or --orders.")
        if task.rpm_range is None:
            raise InputError("Fault frequencies follow shaft speed. Give its range, such as --rpm 1700:1800.")
        layout = choose_layout(settings.orders, task.rpm_range, task.sample_rate_hz, settings.window)
        self.settings, self.hyperparameters = settings, hyperparameters or Hyperparameters()
        self.front_end = FrontEnd(layout, self.hyperparameters.loading_bits)
        self.sizes = (self.front_end.feature_count, *(settings.hidden or HIDDEN), len(LABELS))
        check_weights(self.sizes, _MOST_WEIGHTS, f"--model {settings.model}")
        self.window, self.epochs = layout.window, settings.epochs or EPOCHS
        self.labels = TYPE_1_LABELS if settings.type == 1 else LABELS
        self.gain_invariant = not any(map(is_healthy, task.labels))
        self.limitations = limitations(layout)
        for limitation in self.limitations:
            log.warning(limitation)
        self._general: tuple[Examples, Classifier] | None = None

    def estimate_seconds(self, windows: int, fits: int) -> float:
        simulation = 10 + self.front_end.layout.count / 400
        epoch = 0.04 + 1.5e-6 * count_weights(self.sizes)
        return simulation * (1 + fits / 4) + epoch * (self.epochs + 8 * fits)

    def fit(self, segments: Sequence[Segment], progress: Progress) -> Fitted:
        """Recordings of faults are not used."""
        examples, classifier = self._fit_general(part_of(progress, 0, 0.85))
        healthy = [segment for segment in segments if is_healthy(segment.label)]
        baseline = learn_baseline(self.front_end, healthy) if healthy else None
        if baseline:
            self._warn_of_faults(classifier, baseline)
            count = round(_OVERLAID_SHARE * self.hyperparameters.machines)
            classifier = classifier.adapted(examples + self._simulate(count, no_progress, baseline))
        layers = classifier.layers(self.front_end, self.hyperparameters.margin, len(self.labels))
        model = self._model(layers, baseline)

        def float_scores(samples: Integers, centi_rpm: Integers) -> Floats:
            features = run_in_batches(model.graph, samples, centi_rpm, ("features",))["features"]
            return run_layers(layers, features.astype(np.float64))

        simulated = (
            [] if segments else simulate_segments(self.front_end.layout, self.labels, self.settings.seed)
        )
        progress(1)
        parameters = sum(
            layer.weights.size + layer.bias.size for layer in layers if isinstance(layer, FloatDense)
        )
        return Fitted(model, float_scores, parameters, self._summary(baseline), simulated)

    def _fit_general(self, progress: Progress) -> tuple[Examples, Classifier]:
        """The network for any machine with this bearing. Every fold starts from it."""
        if self._general is None:
            examples = self._simulate(self.hyperparameters.machines, progress)
            decay, seed = self.hyperparameters.weight_decay, self.settings.seed
            self._general = examples, Classifier.fit(examples, self.sizes[1:-1], self.epochs, decay, seed)
        return self._general

    def _warn_of_faults(self, classifier: Classifier, baseline: Baseline) -> None:
        """A fault that is already in the recordings would be learned as healthy."""
        _, features = self.front_end.measure(baseline.healthy.envelopes, baseline.healthy.centi_rpm)
        layers = classifier.layers(self.front_end, self.hyperparameters.margin, len(LABELS))
        answers = run_layers(layers, features.astype(np.float64)).argmax(axis=1)
        shares = np.bincount(answers, minlength=len(LABELS)) / len(answers)
        for part in PARTS:
            if (share := shares[LABELS.index(part)]) >= _SUSPECT_SHARE:
                log.warning(
                    f"{share:.0%} of the healthy windows look like `{part}`, and the model learns to call "
                    "them normal. Check the bearing, or leave those recordings out."
                )

    def _simulate(self, count: int, progress: Progress, baseline: Baseline | None = None) -> Examples:
        random = np.random.default_rng([self.settings.seed, baseline is not None])
        healthy = baseline.healthy if baseline else None
        return simulate_examples(
            self.front_end, count, self.hyperparameters.healthy_depths_db, random, progress, healthy
        )

    def _model(self, layers: Sequence[Layer], baseline: Baseline | None) -> Model:
        layout, builder = self.front_end.layout, self.front_end.start()
        guards = {"sensor_fault": "sensor", "speed_out_of_range": "speed"}
        if baseline:
            # Before the spectrum, which may then overwrite the envelope.
            baseline.add_measures(builder)
        self.front_end.add_lines(builder)
        writer = OnnxWriter("features", self.front_end.feature_count)
        add_scores(builder, layers, 1, SCALES)
        if baseline:
            baseline.add_decision(builder, "scores", "abnormal")
            guards["abnormal"] = "abnormal"
        return Model(
            builder.build("scores", "evidence", **guards),
            self.labels,
            layout.rate,
            writer.finish(writer.layers("features", layers), len(self.labels)),
            gain_invariant=self.gain_invariant,
            rpm_range=layout.accepted_rpm,
            line_names=self.front_end.line_names,
            facts={
                "limitations": self.limitations,
                "hyperparameters": asdict(self.hyperparameters),
                "baseline": baseline is not None,
            },
        )

    def _summary(self, baseline: Baseline | None) -> tuple[str, ...]:
        layout = self.front_end.layout
        slowest, fastest = layout.accepted_rpm
        return (
            f"Orders: {layout.orders}.",
            f"Window: {layout.window} samples, {layout.seconds:.2f} s. Stated speeds from {slowest:.0f} to "
            f"{fastest:.0f} rpm are accepted, and may be 3% off.",
            "It answers `abnormal` where no part is named, but the machine is twice as loud as its healthy "
            "recordings or far less steady."
            if baseline
            else "It has no healthy recordings, so it never answers `abnormal`, and misses most ball faults.",
        )
