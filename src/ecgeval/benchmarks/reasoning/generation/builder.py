"""From a dataset to a case file."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from ecgeval.analysis.shards import stamp_of
from ecgeval.analysis.trees import BENCHMARK_TREES
from ecgeval.benchmarks.reasoning.audit.faults import faults_in
from ecgeval.benchmarks.reasoning.case_files import cases_in
from ecgeval.benchmarks.reasoning.cases import Case
from ecgeval.benchmarks.reasoning.generation.answer_priors import AnswerPriors
from ecgeval.benchmarks.reasoning.generation.balance import Pick, Picks, choose
from ecgeval.benchmarks.reasoning.generation.composer import FORMAT, LAYOUT, conversation, metadata
from ecgeval.benchmarks.reasoning.generation.evidence import Evidence
from ecgeval.benchmarks.reasoning.generation.grounding import Grounder, Json
from ecgeval.benchmarks.reasoning.generation.summary import BuiltCases, summarise
from ecgeval.benchmarks.reasoning.generation.survey import Survey, SurveyConfig, run_survey
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.parallel import Workers, try_map
from ecgeval.results.work_folder import commit_output, work_folder
from ecgeval.support.errors import EcgevalError, Failure, checked_name
from ecgeval.support.files import seed_for
from ecgeval.support.progress import track

# Records serve one case each, and bins are fitted to those kept, so more are kept than used.
_KEPT_FOR_EACH_USED, _FEWEST_KEPT = 3, 100
_RECORDS_FOR_EACH_CASE, _FEWEST_RECORDS = 20, 500


@dataclass(frozen=True)
class BuildConfig:
    """What is to be built. `ecgeval.build_reasoning` describes each part."""

    diagnoses: Sequence[str]
    per_answer: int
    limit: int | None
    borderline: bool
    with_clear: bool
    seed: int

    def __post_init__(self) -> None:
        for name in self.diagnoses:
            checked_name("diagnosis", name, BENCHMARK_TREES)
        for option, count in (("--per-answer", self.per_answer), ("--limit", self.limit)):
            if count is not None and count < 1:
                raise EcgevalError(f"cannot build {count} cases", cure=f"Give {option} 1 or more.")
        if self.with_clear and not self.borderline:
            raise EcgevalError("--with-clear needs --borderline", cure="Add it, or leave it out.")

    @property
    def survey(self) -> SurveyConfig:
        names = tuple(name for name in BENCHMARK_TREES if name in (self.diagnoses or [name]))
        clear = (True, False) if self.with_clear or not self.borderline else ()
        kept = max(_KEPT_FOR_EACH_USED * self.per_answer, _FEWEST_KEPT)
        return SurveyConfig(names, (*[None] * self.borderline, *clear), kept, self.seed)


def build(
    dataset: Dataset, config: BuildConfig, out: Path, plot: Path | None, workers: Workers
) -> BuiltCases:
    _refuse_to_overwrite(out)
    if config.limit:
        pool = max(_RECORDS_FOR_EACH_CASE * config.limit, _FEWEST_RECORDS)
        dataset = dataset.sample(pool, config.seed)
    with work_folder(out, "reasoning build") as folder:
        journal = folder.journal(_state_of(dataset, config))
        survey = run_survey(dataset, config.survey, journal, workers)
        picks = choose(survey, config.per_answer, config.limit, partial(_is_usable, survey, config))
        made, unasked = _compose(picks, survey, dataset, config)
        cases = [Case.model_validate(case) for case, _ in made]
        failures = [*dataset.failures, *survey.failures]
        if cases:
            _require_no_faults(cases)
            with commit_output(out) as scratch:
                lines = (json.dumps(case) + "\n" for case, _ in made)
                scratch.write_text("".join(lines), newline="\n")
        if plot:
            failures += _plot(list(zip(cases, (r for _, r in made), strict=True)), plot, workers)
    if not cases:
        raise _nothing_built(dataset, survey, failures)
    return summarise(out, cases, survey, unasked, dataset, failures)


def _refuse_to_overwrite(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".jsonl", ".json"):
        raise EcgevalError(
            "is not a name for a case file", source=out, cure="Give one that ends in .jsonl."
        )
    try:
        first = next(cases_in(out), None) if out.exists() else None
        is_ours = not first or (first.metadata.layout == LAYOUT and not first.metadata.model)
    except EcgevalError:
        is_ours = False
    if not is_ours:
        raise EcgevalError(
            "is in the way, and is not a file of built cases",
            source=out,
            cure="Move it, or choose another --out.",
        )


def _state_of(dataset: Dataset, config: BuildConfig) -> str:
    """The journal's name: a digest of all that the survey depends on."""
    content = hashlib.sha256(repr((FORMAT, asdict(config.survey))).encode())
    for record in dataset:
        content.update(repr((stamp_of(record), record.labels)).encode())
    return content.hexdigest()[:16]


def _grounder(pick: Pick, priors: AnswerPriors, config: BuildConfig) -> Grounder:
    rng = random.Random(seed_for(config.seed, "questions", pick.candidate.record))
    return Grounder(Evidence.model_validate_json(pick.candidate.evidence), priors, rng)


def _is_usable(survey: Survey, config: BuildConfig, pick: Pick) -> bool:
    """Whether wave questions alone would do, since bins are fitted only after the choice."""
    is_usable = _grounder(pick, AnswerPriors(), config).loops(pick.route.end) is not None
    survey.dropped["too few grounding questions can be asked"] += not is_usable
    return is_usable


def _compose(
    picks: Picks, survey: Survey, dataset: Dataset, config: BuildConfig
) -> tuple[list[tuple[Json, Record]], Counter[str]]:
    """The cases with their records, in random order, and the questions left out."""
    priors, unasked = AnswerPriors.of(picks, survey), Counter[str]()
    made: list[tuple[Json, Record]] = []
    for pick in random.Random(config.seed).sample(picks, len(picks)):
        grounder = _grounder(pick, priors, config)
        if (loops := grounder.loops(pick.route.end)) is None:
            grounder = _grounder(pick, AnswerPriors(), config)
            loops = grounder.loops(pick.route.end)
        record = dataset.find(pick.candidate.record)
        assert record is not None
        assert loops is not None
        about = metadata(pick.route, record, _ecg_id(record, dataset), grounder.evidence)
        data = conversation(pick.route.end, loops, grounder.rng, borderline=config.borderline)
        made.append(({"metadata": {"id": len(made), **about}, "data": data}, record))
        unasked += grounder.unasked
    return made, unasked


def _ecg_id(record: Record, dataset: Dataset) -> str:
    """PTB-XL's records go by their plain number, as in the published cases."""
    number = record.id.partition("_")[0].lstrip("0")
    return number if record.source == "ptbxl" and dataset.find(number) == record else record.id


def _require_no_faults(cases: Sequence[Case]) -> None:
    for fault in faults_in(cases):
        raise EcgevalError(
            f"nothing was written, as the cases came out faulty: {fault.describe('case')}",
            cure="This is a fault of ecgeval's; please report it.",
        )


def _plot(work: list[tuple[Case, Record]], folder: Path, workers: Workers) -> Iterator[Failure]:
    from ecgeval.benchmarks.reasoning.generation.plot import plot_case

    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    drawn = try_map(
        partial(plot_case, folder),
        work,
        workers,
        id_of=lambda pair: pair[1].id,
        chunk_size=8,
        writes_to=folder,
    )
    return filter(None, track(drawn, "Drawing", len(work)))


def _nothing_built(dataset: Dataset, survey: Survey, failures: Sequence[Failure]) -> EcgevalError:
    reasons = [reason for reason, _ in (+survey.dropped).most_common(3)]
    reasons += [failure.cause for failure in failures[:1]]
    return EcgevalError(
        f"gives no case ({'; '.join(reasons) or 'no diagnosis can have these answers'})",
        source=dataset.name,
        cure="Give more records, or other diagnoses.",
    )
