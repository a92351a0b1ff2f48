"""`baseline/rules` as a predictor: the analyser's diagnoses, graded by their margins."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from scipy.special import expit

from ecgeval.analysis.analyze import analyze
from ecgeval.analysis.result import Analysis
from ecgeval.analysis.trees import TREES, Node
from ecgeval.baselines.rules.measured_labels import MEASURED_LABELS, NORMAL_RHYTHM, PLAIN
from ecgeval.benchmarks.images.lexicon import with_wider
from ecgeval.datasets.vocabulary import vocabulary_name
from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig, Options
from ecgeval.models.encoders.baselines.version import analyser_digest
from ecgeval.models.predictors.protocol import PredictorBackend
from ecgeval.support.files import digest, file_digest

# So that a finding which is exactly on its threshold still falls on its own side.
_LEAST = 0.01
# Single precision would round the outputs for the clearest findings to 1.
_SOFTENING = 10


def _margin(node: Node | bool, analysis: Analysis) -> float:
    """About how far the findings must move to change the verdict, which is its sign."""
    if isinstance(node, bool):
        return math.inf if node else -math.inf
    finding = analysis.findings[node.finding]
    size = PLAIN if finding.margin is None else max(finding.clearness, _LEAST)
    own = 0 if finding.present is None else size if finding.present else -size
    yes, no = _margin(node.yes, analysis), _margin(node.no, analysis)
    return max(_both(own, yes), _both(-own, no), _both(yes, no))


def _both(one: float, other: float) -> float:
    """The lesser margin, smoothed where both hold, so that either still moves the result."""
    least, most = sorted([one, other])
    return least / (1 + least / most) if 0 < least < math.inf else least


_TREES = {vocabulary_name(name) or name: tree.root for name, tree in TREES.items()}
_WIDER = {
    **{
        wide: [name for name in (*_TREES, *MEASURED_LABELS) if wide in with_wider([name])]
        for wide in ("cd", "mi", "sttc", "hyp")
    },
    "cd_core": [name for name in _TREES if name.startswith(("first_degree", "complete_"))],
}


class RulesPredictor(PredictorBackend):
    """An output is above 0.5 where the rule holds. It ranks records, and is not calibrated."""

    name = "baseline/rules"
    labels = (*_TREES, *MEASURED_LABELS, *_WIDER, "norm")
    thresholds: Mapping[str, float] = dict.fromkeys(labels, 0.5)
    batch_size = 8

    def __init__(self, name: str, config: ModelConfig) -> None:
        Options.parse(config.options, name)

    def fingerprint(self) -> str:
        sources = (Path(__file__), Path(__file__).with_name("measured_labels.py"))
        return digest([analyser_digest(), *map(file_digest, sources), _WIDER])

    def compute(self, ecgs: Sequence[Ecg]) -> list[list[float]]:
        return [self._outputs(analyze(ecg)) for ecg in ecgs]

    def _outputs(self, analysis: Analysis) -> list[float]:
        margins = {name: _margin(root, analysis) for name, root in _TREES.items()}
        margins["norm"] = min(-max(margins.values()), NORMAL_RHYTHM.margin(analysis))
        margins |= {name: label.margin(analysis) for name, label in MEASURED_LABELS.items()}
        margins |= {wide: max(margins[name] for name in parts) for wide, parts in _WIDER.items()}
        own = (margins[label] for label in self.labels)
        return [float(expit(margin / (1 + abs(margin) / _SOFTENING))) for margin in own]
