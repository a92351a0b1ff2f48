"""A case in the benchmark's published schema, under either spelling of its keys."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from ecgeval.evaluation.questions import Question

OPENING = "initial_diagnostic_question"
Grounding: TypeAlias = Literal["lead_grounding", "wave_grounding", "measurement_grounding"]
CRITERION = "criterion_selection"
FINDING = "finding_identification"
DECISION = "diagnostic_decision"
GROUNDINGS: tuple[str, ...] = get_args(Grounding)
#: The stages of a loop, in the order in which they are asked.
STAGES = (CRITERION, FINDING, *GROUNDINGS, DECISION)
#: The history alone settles a criterion or a decision. These stages need the ECG.
STAGES_THAT_NEED_THE_ECG = (OPENING, FINDING, *GROUNDINGS)

_Id: TypeAlias = Annotated[str, BeforeValidator(lambda id: str(id) if type(id) is int else id)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", protected_namespaces=())


class Asked(_Part):
    """One question with its answer, and with a model's reply in files of responses.

    `multiple` says whether several options may be chosen. Published cases leave it out.
    """

    question: str
    options: list[str] = Field(min_length=2)
    answer: str | list[str]
    answer_idx: int | list[int] | None = None
    multiple: bool | None = None
    model_response: str | None = None

    @model_validator(mode="after")
    def _answer_is_on_offer(self) -> Self:
        options, index = self.options, self.answer_idx
        if isinstance(index, int) and 0 <= index < len(options) and options[index] == self.answer:
            return self  # Most questions, of which a file has tens of thousands.
        answers = _listed(self.answer)
        if not answers or not set(answers).issubset(options):
            raise ValueError(f"the answer {self.answer!r} is not among the options")
        indexed = map(dict(enumerate(options)).get, _listed(index))
        if index is not None and set(indexed) != set(answers):
            raise ValueError(f"answer_idx {index} is not the answer {self.answer!r}")
        return self


class AskedGrounding(Asked):
    question_type: Grounding


class Loop(_Part):
    criterion_selection: Asked
    finding_identification: Asked = Field(validation_alias=AliasChoices(FINDING, "finding"))
    ecg_grounding: list[AskedGrounding] = Field(
        validation_alias=AliasChoices("ecg_grounding", "grounding")
    )
    diagnostic_decision: Asked = Field(validation_alias=AliasChoices(DECISION, "decision"))


class Metadata(_Part):
    """Never shown to a model. `layout` names the picture that a built case is meant for."""

    id: int | str
    data_source: str
    ecg_id: _Id
    target_dx: str
    dx_label: bool | None
    subject_id: _Id | None = None
    layout: str | None = None
    model: str | None = None

    def get(self, key: str) -> Any:
        """The value of a further key, such as a built case's `path`, or `None`."""
        return (self.model_extra or {}).get(key)


class Data(_Part):
    initial_diagnostic_question: Asked
    reasoning: list[Loop] = Field(min_length=1)


@dataclass(frozen=True)
class Step:
    """A question in its place. `loop` counts from 1; the opening question has 0."""

    stage: str
    loop: int
    asked: Asked

    @property
    def answer(self) -> list[str]:
        return _listed(self.asked.answer)

    @property
    def is_multiple(self) -> bool:
        if self.asked.multiple is not None:
            return self.asked.multiple
        # The one lead question with two options asks which of them is taller.
        return self.stage == "lead_grounding" and len(self.asked.options) > 2

    @property
    def question(self) -> Question:
        return Question(self.asked.question, tuple(self.asked.options), self.is_multiple)


class Case(_Part):
    metadata: Metadata
    data: Data

    @model_validator(mode="before")
    @classmethod
    def _answer_the_opening_question(cls, raw: Any) -> Any:
        """The earliest files give that answer only as `dx_label`."""
        match raw:
            case {
                "metadata": {"dx_label": bool(label)},
                "data": {"initial_diagnostic_question": dict(opening)},
            } if "answer" not in opening:
                answered = opening | {"answer": "Yes" if label else "No"}
                return raw | {"data": raw["data"] | {OPENING: answered}}
        return raw

    @model_validator(mode="after")
    def _answers_agree_with_the_label(self) -> Self:
        if (label := self.metadata.dx_label) is not None:
            ends = (
                self.data.initial_diagnostic_question,
                self.data.reasoning[-1].diagnostic_decision,
            )
            if any(_listed(asked.answer) == ["No" if label else "Yes"] for asked in ends):
                raise ValueError(f"its opening or last answer contradicts dx_label {label}")
        return self

    @property
    def id(self) -> str:
        """Unique over sources, as `ptbxl/12`."""
        return f"{self.metadata.data_source}/{self.metadata.id}"

    @property
    def diagnosis(self) -> str:
        return self.metadata.target_dx

    @property
    def verdict(self) -> str:
        """The right answer to the opening question."""
        return self.steps[0].answer[0]

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Every question, in the order in which it is asked."""
        steps = [Step(OPENING, 0, self.data.initial_diagnostic_question)]
        for number, loop in enumerate(self.data.reasoning, 1):
            steps.append(Step(CRITERION, number, loop.criterion_selection))
            steps.append(Step(FINDING, number, loop.finding_identification))
            steps += [Step(asked.question_type, number, asked) for asked in loop.ecg_grounding]
            steps.append(Step(DECISION, number, loop.diagnostic_decision))
        return tuple(steps)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
