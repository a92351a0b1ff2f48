"""One run's records and their edits, for any kind of model."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ecgeval.analysis.analyze import analyser_version
from ecgeval.benchmarks.counterfactual import export, nuisances, store
from ecgeval.benchmarks.counterfactual.items import Item, items_of
from ecgeval.benchmarks.counterfactual.preparation import prepare
from ecgeval.benchmarks.counterfactual.store import Kind, RecordEdits, Settings
from ecgeval.benchmarks.counterfactual.sweeps import SCALES
from ecgeval.datasets.open import Data, open_dataset
from ecgeval.datasets.options import DataOptions, data_options
from ecgeval.datasets.record import Record
from ecgeval.edits.quantities import EDITS, REVISION
from ecgeval.parallel import Workers
from ecgeval.rendering.style import DEFAULT_LAYOUT
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, checked_name
from ecgeval.support.files import StrPath, digest

log = logging.getLogger(__name__)


class EditOptions(DataOptions, total=False):
    """What decides the edited ECGs. `ecgeval.run_counterfactual` describes each."""

    edits: Sequence[str] | None
    layout: str
    prompts: StrPath | None
    save_edits: StrPath | None


@dataclass(frozen=True)
class Sampling:
    """How many records to edit, and how many to read in all, to fit an encoder's probes on."""

    limit: int | None
    seed: int
    fit_limit: int | None = None


class EditedRecords:
    """The chosen records. Their `plans` and `items` are there once `prepare` has been called."""

    def __init__(self, data: Data, sampling: Sampling, options: EditOptions) -> None:
        named = options.get("edits") or EDITS
        chosen = {
            checked_name("edit", e, EDITS) for e in ([named] if isinstance(named, str) else named)
        }
        self._edits, self._sampling = [edit for edit in EDITS if edit in chosen], sampling
        self._folds = sorted(set(options.get("folds") or ()))
        self.dataset = open_dataset(data, **data_options({**options, "folds": self._folds}))
        self._edited = list(self.dataset.sample(sampling.limit, sampling.seed))
        self.records = {record.id: record for record in self._edited}
        if sampling.fit_limit is not None:
            pool = self.dataset.sample(max(sampling.fit_limit, len(self._edited)), sampling.seed)
            self.records |= {record.id: record for record in pool if record.id not in self.records}
        self._layout = options.get("layout", DEFAULT_LAYOUT)
        self._export_to = Path(folder) if (folder := options.get("save_edits")) else None
        if self._export_to:
            export.require_free(self._export_to)
        self.plans: list[RecordEdits] = []
        self.items: list[Item] = []

    def settings(
        self,
        kind: Kind,
        model: dict[str, Any],
        layout: str | None = None,
        prompts: str | None = None,
    ) -> Settings:
        if layout is None and self._layout != DEFAULT_LAYOUT:
            log.warning("--layout has no effect on a model that is shown no picture.")
        return Settings(
            kind=kind,
            model=model,
            edits=self._edits,
            nuisances=[*nuisances.OF_SIGNALS, *nuisances.OF_PICTURES * (layout is not None)],
            limit=self._sampling.limit,
            fit_limit=self._sampling.fit_limit,
            folds=self._folds,
            seed=self._sampling.seed,
            records_sha256=digest([(each.id, each.patient) for each in self.records.values()]),
            layout=layout,
            prompts_sha256=prompts,
            analyser=analyser_version(),
            editor=REVISION,
            scales=SCALES,
        )

    def datasets(self) -> Iterable[str]:
        return [*self.dataset.origins, self.dataset.name]

    def info(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset.name,
            "records_in_dataset": len(self.dataset),
            "missing": list(self.dataset.failures),
        }

    def prepare(self, folder: RunFolder | None, settings: Settings, workers: Workers) -> None:
        if folder and not store.has_outputs(folder):
            # They may have been made under other settings, and the cache still has them.
            folder.journal(store.PLANS).path.unlink(missing_ok=True)
        unedited: list[Record] = list(self.records.values())[len(self._edited) :]
        self.plans = prepare(folder, settings, self._edited, unedited, workers)
        self.items = [item for item in items_of(self.plans, settings) if not item.fault]
        if not self.items:
            reasons = Counter(w for p in self.plans for w in (p.error, *p.unsuitable.values()) if w)
            commonest = reasons.most_common(1)[0][0].rstrip(".")
            raise EcgevalError(
                f"none of the chosen records can be edited ({commonest})",
                source=self.dataset.name,
                cure="Give more records: 12-lead ones whose beats are all of one shape.",
            )

    def save(self, folder: RunFolder) -> list[str]:
        """Keep some examples for the report, and give their ids."""
        if self._export_to:
            export.save_edits(self._export_to, self.items, self.records)
        return export.keep_examples(folder, self.items, self.records)
