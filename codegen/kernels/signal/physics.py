"""The stages of the detector that learns from bearing physics."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.operators.checks import baseline
from ballpass.codegen.operators.checks.baseline import BaselineExcess, FilterLevel, TurnSpread, Unexplained
from ballpass.codegen.operators.signal import combs, whitening
from ballpass.codegen.operators.signal.combs import (
    CombEvidence,
    CombFeatures,
    CombLevels,
    CombSearch,
    Prominence,
)
from ballpass.codegen.operators.signal.whitening import Modulation, WhitenedEnvelope

_FILTERS = {"thumb1": "thumb1", "dsp": "dsp", "helium": "helium"}
_BATCH = 240  # outputs of one call of the filter: a whole number of every core's blocks
_PADDED_SAMPLES = whitening.LEARNING_SAMPLES + 16  # a block may read past the last sample


def _template(name: str) -> str:
    return f"kernels/signal/physics/{name}.c.j2"


@kernel(WhitenedEnvelope, Rank.PORTABLE)
def whitened_envelope(site: Site, envelope: WhitenedEnvelope) -> Kernel:
    context = {
        "envelope": envelope,
        "fixed": whitening,
        "batch": _BATCH,
        "padded": _PADDED_SAMPLES,
        "filter": _template(f"filter_{_FILTERS.get(site.instruction_set, 'scalar')}"),
    }
    counters, taps, samples = 6 * 4, 2 * 32, 2 * _PADDED_SAMPLES
    return Kernel(
        _template("whitened_envelope"),
        context,
        scratch_bytes=counters + taps + samples + max(samples, 4 * (_BATCH + 1)),
        streaming=True,
    )


@kernel(Modulation, Rank.PORTABLE)
def modulation(site: Site, layer: Modulation) -> Kernel:
    bits, numerator = layer.scaling(site.source.size)
    in_place = site.owns_input and site.source.dtype == site.output.dtype
    context = {"layer": layer, "bits": bits, "numerator": numerator}
    return Kernel(_template("modulation"), context, overlap=0 if in_place else None)


@kernel(Prominence, Rank.PORTABLE)
def prominence(site: Site, layer: Prominence) -> Kernel:
    return Kernel(_template("prominence"), {"layer": layer, "width": 1 << layer.width_bits})


@kernel(CombSearch, Rank.PORTABLE)
def comb_search(site: Site, search: CombSearch) -> Kernel:
    return Kernel(
        _template("comb_search"),
        {"search": search, "tries": 2 * search.steps + 1, "fixed": combs},
        {
            "bins_per_centi_rpm": search.bins_per_centi_rpm,
            "weights": search.weights,
            "ends": np.cumsum(search.sizes, dtype=np.int32),
        },
        inputs=("prominence", "centi_rpm"),
        scratch_bytes=4 * (2 * search.steps + 4),
    )


@kernel(CombLevels, Rank.PORTABLE)
def comb_levels(site: Site, lines: CombLevels) -> Kernel:
    return Kernel(
        _template("comb_levels"),
        {"combs": len(lines.sizes), "fixed": combs},
        {"bins_per_centi_rpm": lines.bins_per_centi_rpm, "ends": np.cumsum(lines.sizes, dtype=np.int32)},
        inputs=("prominence", "spectrum", "offsets", "centi_rpm"),
    )


@kernel(CombFeatures, Rank.PORTABLE)
def comb_features(site: Site, layer: CombFeatures) -> Kernel:
    offsets = site.graph.tensors[site.node.inputs[1]].size
    context = {"layer": layer, "offsets": offsets}
    rows = {"fundamentals": layer.fundamentals[:-1], "gauged": layer.gauged}
    constants = {key: np.array(lines, np.int16) for key, lines in rows.items() if lines}
    return Kernel(_template("comb_features"), context, constants, inputs=("lines", "offsets"))


@kernel(CombEvidence, Rank.PORTABLE)
def comb_evidence(site: Site, layer: CombEvidence) -> Kernel:
    constants = {"rows": np.array(layer.rows, np.int32)}
    return Kernel(_template("comb_evidence"), {"layer": layer}, constants)


@kernel(FilterLevel, Rank.PORTABLE)
def filter_level(site: Site, layer: FilterLevel) -> Kernel:
    context = {"layer": layer, "frames": site.source.size // layer.hop, "fixed": baseline}
    constants = {"taps": layer.taps}
    return Kernel(_template("filter_level"), context, constants, scratch_bytes=12, streaming=True)


@kernel(TurnSpread, Rank.PORTABLE)
def turn_spread(site: Site, layer: TurnSpread) -> Kernel:
    return Kernel(
        _template("turn_spread"),
        {"layer": layer, "fixed": baseline},
        inputs=("envelope", "centi_rpm"),
        scratch_bytes=2 * layer.MOST_TURNS,
    )


@kernel(BaselineExcess, Rank.PORTABLE)
def excess(site: Site, layer: BaselineExcess) -> Kernel:
    inputs = ("level", "spread", "centi_rpm")
    return Kernel(_template("excess"), {"layer": layer}, {"limits": layer.level_limits}, inputs=inputs)


@kernel(Unexplained, Rank.PORTABLE)
def unexplained(site: Site, _: Unexplained) -> Kernel:
    classes = site.graph.tensors[site.node.inputs[1]].size
    return Kernel(_template("unexplained"), {"classes": classes}, inputs=("excesses", "scores"))
