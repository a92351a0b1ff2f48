"""The questions of the picture tasks, answered from the signal."""

from collections.abc import Callable
from string import ascii_uppercase

from ecgeval.analysis.criteria import INFARCTION_LEADS
from ecgeval.analysis.result import Analysis
from ecgeval.baselines.rules.measured_labels import MEASURED_LABELS, NORMAL_RHYTHM
from ecgeval.benchmarks.images.generation.ranges import RANGES, WITHIN
from ecgeval.benchmarks.images.lexicon import finding_called, with_wider
from ecgeval.benchmarks.images.prompts import NONE, VERIFY, YES_NO, is_built, question_posed
from ecgeval.datasets.vocabulary import VOCABULARY, full_name
from ecgeval.evaluation.questions import Question


def _in_any_territory(sign: str) -> Callable[[Analysis], bool]:
    return lambda a: any(a.findings[f"{sign}_{where}"].present for where in INFARCTION_LEADS)


#: The labels that are not among the analyser's diagnoses, but follow from what it measures.
_DERIVED: dict[str, Callable[[Analysis], bool]] = {
    **{name: label.holds for name, label in MEASURED_LABELS.items()},
    "st_elevation": _in_any_territory("ste"),
    "st_depression": _in_any_territory("std"),
    "t_wave_inversion": _in_any_territory("twi"),
    "q_wave_abnormality": _in_any_territory("path_q"),
    "paced": lambda analysis: analysis.measured.is_paced,
}


def answer(turn: str, analysis: Analysis | None) -> str | None:
    """`None` for a question of another benchmark."""
    question = question_posed(turn)
    if not question.options:
        return report_of(_shown(analysis)) if analysis and "report" in turn.lower() else None
    for normal in RANGES:
        if normal.query == question.text:
            value = analysis.measure(normal.quantity) if analysis else None
            return WITHIN if value is None else normal.side(value)
    shown = _shown(analysis) if analysis else set()
    if subject := subject_of(question):
        return "yes" if finding_of(subject) in shown else "no"
    if not (is_built(turn) or sum(map(_is_known, question.options)) > len(question.options) / 2):
        return None
    chosen = [option for option in question.options if finding_of(option) in shown]
    if question.multiple:
        return "; ".join(chosen) or NONE
    # Failing all else, an option that the analyser cannot rule out.
    chosen = chosen or [o for o in question.options if not _can_tell(finding_of(o), analysis)]
    choice = (chosen or question.options)[0]
    return ascii_uppercase[question.options.index(choice)] if question.lettered else choice


def subject_of(question: Question) -> str | None:
    """What a yes-or-no question asks whether the ECG shows. `None` for any other question."""
    before, _, after = VERIFY.partition("{}")
    is_verify = question.options == YES_NO and question.text.startswith(before)
    return question.text.removeprefix(before).removesuffix(after) if is_verify else None


def finding_of(option: str) -> str:
    """The finding that `atrial fibrillation` or `AF (atrial fibrillation)` names."""
    code, _, name = option.rstrip(")").partition("(")
    return finding_called(option) or finding_called(name) or finding_called(code) or option


def _is_known(option: str) -> bool:
    return finding_of(option) != option or option in VOCABULARY


def _can_tell(finding: str, analysis: Analysis | None) -> bool:
    return finding in (*_DERIVED, "norm", "af", *(analysis.diagnoses if analysis else ()))


def _shown(analysis: Analysis) -> set[str]:
    """The findings, and the phrases for measurements that are out of range."""
    diagnoses = {finding_of(name) for name, each in analysis.diagnoses.items() if each.present}
    is_normal = not diagnoses and NORMAL_RHYTHM.holds(analysis)
    shown = with_wider(diagnoses) | {name for name, holds in _DERIVED.items() if holds(analysis)}
    for normal in RANGES:
        if (value := analysis.measure(normal.quantity)) is not None:
            shown.add(normal.phrases.get(normal.side(value), WITHIN))
    return shown | {"norm" if is_normal else "abnormal"}


def report_of(shown: set[str]) -> str:
    stated = [full_name(name) for name in VOCABULARY if name in shown - {"cd", "sttc", "hyp", "mi"}]
    return " ".join(f"{name[0].upper()}{name[1:]}." for name in stated) or "Abnormal ECG."
