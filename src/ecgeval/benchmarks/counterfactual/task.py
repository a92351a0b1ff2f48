"""The chat path: each finding's question, in a fresh conversation for every ECG."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ecgeval.benchmarks.counterfactual.edited_records import EditedRecords, EditOptions, Sampling
from ecgeval.benchmarks.counterfactual.items import Item
from ecgeval.benchmarks.counterfactual.nuisances import style_for
from ecgeval.benchmarks.counterfactual.store import Scale
from ecgeval.benchmarks.counterfactual.sweeps import SCALES
from ecgeval.datasets.open import Data
from ecgeval.datasets.record import Record
from ecgeval.evaluation.prompts import PromptFile, Prompts, fill
from ecgeval.evaluation.questions import Question
from ecgeval.evaluation.task import ChatConfig, ChatTask, Sample
from ecgeval.evaluation.views import Shown, View, view_of
from ecgeval.models.chat.protocol import Takes, Turn
from ecgeval.rendering.style import DEFAULT_LAYOUT, Style
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import digest


class CounterfactualPrompts(PromptFile):
    """`grid_note` is added to `system` for a model that takes the picture."""

    system: str = (
        "You are a cardiologist reading a 12-lead ECG. Measure what you are asked about on the "
        "recording itself, and answer from that measurement alone."
    )
    grid_note: str = "Each large (5 mm) square of the grid is 0.2 s wide and 0.5 mV high."
    single: str = Prompts().single


class CounterfactualTask(ChatTask[Item]):
    def __init__(self, data: Data, config: ChatConfig, options: EditOptions) -> None:
        self.config, takes = config, config.takes
        if config.controls:
            cure = "Leave it out: no fixed answer is right on both sides of a pair."
            raise EcgevalError("the counterfactuals take no --control", cure=cure)
        # Refuses a layout on which the `grid` nuisance cannot be drawn.
        self._layout = Style(options.get("layout", DEFAULT_LAYOUT), grid="green").layout
        self._edited = EditedRecords(data, Sampling(config.limit, config.seed), options)
        wording = CounterfactualPrompts.load(options.get("prompts"))
        self._turns = {name: _turns(scale, takes, wording) for name, scale in SCALES.items()}
        prompts = digest([[turn.text for turn in turns] for turns in self._turns.values()])
        layout = None if takes == "signal" else self._layout
        self._settings = self._edited.settings("chat", {}, layout, prompts)

    def settings(self) -> dict[str, Any]:
        return self._settings.model_dump()

    def prepare(self, folder: RunFolder | None) -> None:
        self._edited.prepare(folder, self._settings, self.config.workers)
        self._examples = self._edited.save(folder) if folder else []

    def samples(self) -> Sequence[Sample[Item]]:
        """A pair of edits is scored together, so a record's samples stay in one shard."""
        return [
            Sample(
                item.id,
                item.patient,
                item,
                _EditedInput(item.id, item, self._edited.records[item.record], self._layout),
                [self._turns[item.quantity]],
                solution=["Yes" if item.truth else "No"],
                choices=[question_of(SCALES[item.quantity])],
                group=item.record,
            )
            for item in self._edited.items
        ]

    def info(self, samples: Sequence[Sample[Item]]) -> dict[str, Any]:
        return self._edited.info() | {"examples": self._examples}

    def pools(self) -> Iterable[Mapping[str, Sample[Item]]]:
        """A few-shot example is drawn from the samples about the same quantity."""
        samples = self.samples()
        return [{s.id: s for s in samples if s.target.quantity == name} for name in SCALES]

    def datasets(self) -> Iterable[str]:
        return self._edited.datasets()

    def patient_notes(self) -> Iterable[str]:
        return self._edited.dataset.patient_notes

    def is_costly(self) -> bool:
        return True


@dataclass(frozen=True)
class _EditedInput:
    id: str
    item: Item = field(compare=False)
    record: Record = field(compare=False)
    layout: str

    def view(self, takes: Takes) -> View:
        style = style_for(self.layout, self.item.nuisance, self.item.seed)
        return view_of(self.item.ecg(self.record), takes, style)

    def shown(self, takes: Takes) -> Shown:
        """No digest is needed, as `edits.jsonl` holds that of the record's signal."""
        return Shown(self.record.id)


def question_of(scale: Scale) -> Question:
    return Question(scale.question, ("Yes", "No"))


def _turns(scale: Scale, takes: Takes, prompts: CounterfactualPrompts) -> tuple[Turn, ...]:
    """The whole conversation. It is the same for every ECG, so it gives no answer away."""
    system = f"{prompts.system} {prompts.grid_note * (takes != 'signal')}".strip()
    question = Turn("user", fill(prompts.single, question_of(scale)))
    return (Turn("system", system), question) if system else (question,)
