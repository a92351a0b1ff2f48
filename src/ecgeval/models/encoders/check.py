"""Whether an encoder behaves as a trained one does, on simulated ECGs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.models.encoders.published.catalogue import PUBLISHED
from ecgeval.simulate.simulate import simulate_ecg
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import seed_for
from ecgeval.support.progress import track

_CONDITIONS = {
    "af": "atrial_fibrillation",
    "lbbb": "complete_left_bundle_branch_block",
    "rbbb": "complete_right_bundle_branch_block",
}
_FOLDS = 4
_LEAST_PROBED, _LEAST_OWN = 0.75, 0.85
_LEAST_STRUCTURE = 1.05
_MOST_DRIFT = 1e-3


@dataclass(frozen=True)
class Check:
    """One figure beside what is expected of it."""

    name: str
    value: float
    expected: str
    passed: bool


@dataclass(frozen=True)
class ModelCheck:
    """What `ecgeval.check_model` found."""

    model: str
    checks: tuple[Check, ...]
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def check_encoder(encoder: EncoderBackend, *, count: int, seed: int) -> ModelCheck:
    """Embed `count` simulated ECGs of each condition, and as many normal ones."""
    if count < 2 * _FOLDS:
        raise EcgevalError(f"{count} ECGs are too few", cure=f"Give --limit {2 * _FOLDS} or more.")
    # Every condition has the same heart rates, so that the rate alone tells nothing.
    rates_bpm = np.linspace(62, 98, count)
    ecgs = {
        label: [
            simulate_ecg(condition, seed=seed_for(seed, label, bpm), heart_rate_bpm=bpm).ecg
            for bpm in np.random.default_rng(seed).permutation(rates_bpm).tolist()
        ]
        for label, condition in {"normal": "normal", **_CONDITIONS}.items()
    }
    groups = track(ecgs.items(), f"Checking {encoder.name}", len(ecgs))
    vectors = {label: encoder.embed(group) for label, group in groups}
    drift = _drift(vectors["normal"], encoder.embed(ecgs["normal"][:1])[0])
    name = "change when embedded again, alone"
    checks = [Check(name, drift, f"at most {_MOST_DRIFT:g}", drift <= _MOST_DRIFT)]
    pairs = {label: np.concatenate([vectors["normal"], vectors[label]]) for label in _CONDITIONS}
    checks += [
        _auroc(f"{label} against normal, by a linear probe", _probe_outputs(pair), _LEAST_PROBED)
        for label, pair in pairs.items()
    ]
    if encoder.kind != "encoder" or encoder.spec.partition(":")[0] not in PUBLISHED:
        return ModelCheck(encoder.name, tuple(checks), ())
    return _with_weight_checks(encoder, checks, pairs)


def _with_weight_checks(
    encoder: EncoderBackend, checks: list[Check], pairs: dict[str, NDArray[np.float32]]
) -> ModelCheck:
    from ecgeval.models.encoders.published import inspection
    from ecgeval.models.encoders.published.backend import PublishedBackend

    assert isinstance(encoder, PublishedBackend)
    own = [
        _auroc(f"{label} against normal, by the model's own output", scores, _LEAST_OWN)
        for label, pair in pairs.items()
        if (scores := inspection.own_output(encoder, pair, label)) is not None
    ]
    # An untrained network can pass the probes, so its weights are looked at too.
    gain = inspection.structure(encoder.network())
    name = "structure in the weights (noise has 1)"
    trained = Check(name, gain, f"at least {_LEAST_STRUCTURE}", gain >= _LEAST_STRUCTURE)
    return ModelCheck(encoder.name, (*checks, *own, trained), (inspection.provenance(encoder),))


def _drift(vectors: NDArray[np.float32], again: NDArray[np.float32]) -> float:
    """How far the first vector moved, as a share of the distance between different people's."""
    spread = np.linalg.norm(vectors[1:] - vectors[0], axis=1).mean()
    return float(np.linalg.norm(again - vectors[0]) / (spread or 1))


def _truth(count: int) -> NDArray[np.bool_]:
    """Normal ECGs come first, and then as many with the condition."""
    return np.arange(count) >= count // 2


def _probe_outputs(vectors: NDArray[np.float32]) -> NDArray[np.floating]:
    probe = make_pipeline(StandardScaler(), RidgeClassifier(alpha=vectors.shape[1] / 10))
    scores: NDArray[np.floating] = cross_val_predict(
        probe, vectors.astype(float), _truth(len(vectors)), cv=_FOLDS, method="decision_function"
    )
    return scores


def _auroc(name: str, scores: NDArray[np.floating], least: float) -> Check:
    value = float(roc_auc_score(_truth(len(scores)), scores))
    return Check(name, value, f"AUROC at least {least}", value >= least)
