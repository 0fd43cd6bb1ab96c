"""The stages that look for impacts and give the verdict. All cores share most of their C."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Rank, Site, kernel
from ballpass.codegen.kernels.detector.context import stage_context
from ballpass.codegen.operators.detector import (
    combs,
    evidence,
    explained,
    impacts,
    measuring,
    mimics,
    parts,
    shaft,
    strikes,
    verdict,
)

_SETTING = ("shaft", "cell", "machine")


@kernel(strikes.Strikes, Rank.PORTABLE)
def even_strikes(site: Site, layer: strikes.Strikes) -> Kernel:
    return Kernel("kernels/detector/strikes.c.j2", stage_context(layer, strikes), inputs=("cells",))


@kernel(shaft.ShaftSearch, Rank.PORTABLE)
def shaft_search(site: Site, search: shaft.ShaftSearch) -> Kernel:
    return Kernel(
        "kernels/detector/shaft.c.j2",
        stage_context(search, shaft),
        inputs=("heights", "cell", "machine"),
        scratch_bytes=5 * site.source.shape[1],
    )


@kernel(explained.UnexplainedHeights, Rank.PORTABLE)
def unexplained_heights(site: Site, layer: explained.UnexplainedHeights) -> Kernel:
    context = stage_context(layer, explained)
    return Kernel("kernels/detector/explained.c.j2", context, inputs=("heights", "shaft", "machine"))


@kernel(combs.Combs, Rank.PORTABLE)
def best_combs(site: Site, layer: combs.Combs) -> Kernel:
    inputs = ("unexplained", "heights", "spectra", "strikes", *_SETTING)
    return Kernel(
        "kernels/detector/combs.c.j2",
        stage_context(layer, mimics, measuring, parts, impacts, combs),
        inputs=inputs,
    )


@kernel(verdict.Verdict, Rank.PORTABLE)
def weigh(site: Site, layer: verdict.Verdict) -> Kernel:
    bins = site.graph.tensors[site.node.inputs[1]].shape[1]
    return Kernel(
        "kernels/detector/verdict.c.j2",
        {**stage_context(layer, verdict), "bins": bins},
        {
            "least_heights": layer.least_heights,
            "least_depths": layer.least_depths,
            "sizes": layer.sizes,
            "columns": np.array(verdict.COLUMNS, np.int8),
            "leaks": np.array(verdict.LEAKS, np.int8),
            "penalties": np.array(verdict.PENALTIES, np.int8),
        },
        inputs=("combs", "spectra", *_SETTING),
    )


@kernel(evidence.Evidence, Rank.PORTABLE)
def list_evidence(site: Site, layer: evidence.Evidence) -> Kernel:
    bands, bins = site.graph.tensors[site.node.inputs[2]].shape
    return Kernel(
        "kernels/detector/evidence.c.j2",
        {**stage_context(layer, evidence), "bands": bands - 1, "bins": bins},
        {"lines": np.array(list(evidence.LINES.values()), np.int8)},
        inputs=("verdict", "combs", "heights", *_SETTING),
    )
