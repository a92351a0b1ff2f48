"""`predictor/NAME`: a predictor that answers picture tasks, to stand beside the vision models."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, Literal

from pydantic import FiniteFloat

from ecgeval.baselines.rules.picture_tasks import finding_of, report_of, subject_of
from ecgeval.baselines.signals import SignalCache, digitizer_version
from ecgeval.benchmarks.images.lexicon import with_wider
from ecgeval.benchmarks.images.prompts import NONE, question_posed
from ecgeval.datasets.vocabulary import vocabulary_name
from ecgeval.ecg.value import Ecg
from ecgeval.models.chat.protocol import CallError, ChatBackend, Conversation, Reply
from ecgeval.models.config import ModelConfig, Options
from ecgeval.models.predictors.protocol import PredictorBackend
from ecgeval.models.registry import get_model
from ecgeval.support.errors import EcgevalError, checked_name

log = logging.getLogger(__name__)

_CANNOT_TELL = "I cannot tell."


class _Options(Options):
    takes: Literal["picture", "signal"] = "picture"
    threshold: FiniteFloat | None = None
    #: Given one at a time, as `threshold.LABEL`.
    thresholds: dict[str, FiniteFloat] = {}


class PredictorChat(ChatBackend):
    """Names each finding whose output is above its threshold. It sees the digitised picture."""

    def __init__(self, name: str, config: ModelConfig) -> None:
        rest = dict(config.options or {})
        own: dict[str, Any] = {key: rest.pop(key) for key in ("takes", "threshold") if key in rest}
        by_label = [key for key in rest if key.startswith("threshold.")]
        own["thresholds"] = {key.partition(".")[2]: rest.pop(key) for key in by_label}
        self._options = _Options.parse(own, name)
        self._predictor: PredictorBackend = get_model(
            name.partition("/")[2], replace(config, options=rest), kinds=["predictor"]
        )
        for label in self._options.thresholds:
            checked_name("label", label, self._predictor.labels)
        self.name, self.takes = name, self._options.takes
        self.trained_on = self._predictor.trained_on
        self._margins = SignalCache(self._margins_of)
        self._unknown: set[str] = set()

    def ask(self, conversation: Conversation) -> Reply:
        margins = self._margins.of(conversation)
        return Reply(
            self._answer(conversation.turns[-1].text, margins) if margins else _CANNOT_TELL
        )

    def settings(self) -> Mapping[str, Any]:
        predictor = dict(self._predictor.settings())
        return {**super().settings(), **self._options.model_dump(), "predictor": predictor}

    def fingerprint(self) -> str | None:
        own = self._predictor.fingerprint()
        return own and own + digitizer_version(self.takes)

    def close(self) -> None:
        self._predictor.close()

    def _margins_of(self, ecg: Ecg) -> dict[str, float]:
        """How far each output is above its threshold, by label and by finding."""
        (outputs,) = self._predictor.embed_each([ecg])
        if isinstance(outputs, str):
            raise CallError(outputs)
        own = {
            label: value - self._threshold(label, value)
            for label, value in zip(self._predictor.labels, outputs.tolist(), strict=True)
        }
        # An infarction is as likely as the likeliest kind of it, unless it has its own output.
        rising = sorted(own, key=own.__getitem__)
        margins = {wide: own[label] for label in rising for wide in with_wider([finding_of(label)])}
        margins |= {name: own[label] for label in rising if (name := vocabulary_name(label))} | own
        return ({"abnormal": -margins["norm"]} if "norm" in margins else {}) | margins

    def _threshold(self, label: str, value: float) -> float:
        """The user's for the label or for all labels, or else the predictor's own, or else 0.5."""
        given = self._options.thresholds.get(label, self._options.threshold)
        if given is None:
            given = getattr(self._predictor, "thresholds", {}).get(label)
        if given is None and not 0 <= value <= 1:
            raise EcgevalError(
                f"gave {value:.3g} for {label}, which is not a probability",
                source=self.name,
                cure="Give --option threshold=VALUE, or activation=sigmoid for a network.",
            )
        return 0.5 if given is None else given

    def _answer(self, turn: str, margins: Mapping[str, float]) -> str:
        question = question_posed(turn)
        if not question.options:
            shown = {finding for finding, margin in margins.items() if margin > 0}
            return report_of(shown) if "report" in turn.lower() else _CANNOT_TELL
        subject = subject_of(question)
        known = self._known([subject] if subject else question.options, margins)
        if not known:
            return _CANNOT_TELL
        if subject:
            return "yes" if known[subject] > 0 else "no"
        if question.multiple:
            return "; ".join(option for option, margin in known.items() if margin > 0) or NONE
        best = max(known, key=known.__getitem__)
        return ascii_uppercase[question.options.index(best)] if question.lettered else best

    def _known(self, options: Iterable[str], margins: Mapping[str, float]) -> dict[str, float]:
        """The margin of each option that the predictor has an output for."""
        findings = {o: o if o in margins else finding_of(o) for o in options}
        if new := {o for o, finding in findings.items() if finding not in margins} - self._unknown:
            if len(self._unknown) < 20:
                log.warning("%s has no output for: %s.", self.name, "; ".join(sorted(new)))
            self._unknown |= new
        return {o: margins[finding] for o, finding in findings.items() if finding in margins}
