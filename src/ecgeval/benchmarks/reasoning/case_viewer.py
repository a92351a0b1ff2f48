"""The viewer of reasoning cases, with the true and the chosen evidence marked on the ECG."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from ecgeval.benchmarks.reasoning import store
from ecgeval.benchmarks.reasoning.benchmark import Reasoning
from ecgeval.benchmarks.reasoning.cases import CRITERION, DECISION, FINDING, OPENING, Case, Step
from ecgeval.benchmarks.reasoning.grading import JUDGED
from ecgeval.benchmarks.reasoning.selection import in_even_order
from ecgeval.evaluation.extraction.mentions import leads_listed
from ecgeval.evaluation.extraction.ranges import range_of
from ecgeval.evaluation.picture_order import in_picture_order
from ecgeval.evaluation.task import Sample
from ecgeval.rendering.geometry import Geometry, Points
from ecgeval.report.blocks import Exchange, Exhibit, Viewer
from ecgeval.report.media import sample_note, why_no_picture
from ecgeval.report.runs import Run
from ecgeval.support.text import in_words

STAGE_NAMES = {
    OPENING: "opening",
    CRITERION: "criterion",
    FINDING: "finding",
    "lead_grounding": "lead",
    "wave_grounding": "wave",
    "measurement_grounding": "measurement",
    DECISION: "decision",
}


def first_errors(items: pd.DataFrame) -> "pd.Series[str]":
    """By case: the stage at which its chain first breaks, or `completed`."""
    wrong = items[(items["loop"] > 0) & ~items["right"]].groupby("case")["stage"].first()
    return wrong.map(STAGE_NAMES).reindex(items["case"].unique()).fillna("completed")


def case_viewer(run: Run, items: pd.DataFrame) -> Viewer:
    outcomes = first_errors(items).to_dict()
    rows: dict[str, list[dict[Any, Any]]] = {}
    for row in items[["case", "reply", "choice", "rule", "right", "reason"]].to_dict("records"):
        rows.setdefault(row["case"], []).append(row)
    samples = {each.id: each for each in Reasoning().read_samples(run.folder) if each.id in rows}
    seed = run.folder.record.settings.get("seed", 0)
    cases = in_picture_order(
        in_even_order([each.target for each in samples.values()], seed),
        lambda case: [case.diagnosis],
        lambda case: not all(row["right"] for row in rows[case.id]),
    )
    why = why_no_picture(run.folder)
    exhibits = [_exhibit(run, samples[it.id], rows[it.id], outcomes[it.id], why) for it in cases]
    shown = run.media.fitting(sorted(exhibits, key=lambda exhibit: exhibit.picture is None))
    return Viewer(
        "Cases",
        ["diagnosis", "right answer", "first error", "replies"],
        shown,
        f"{sample_note(shown, len(exhibits), 'cases', run.media)} After each step of the chain the "
        "model was told the right answer. Choose a lead or wave question to see it marked.",
    )


def _exhibit(
    run: Run, sample: Sample[Case], rows: Sequence[dict[str, Any]], outcome: str, why_not_kept: str
) -> Exhibit:
    case, picture, geometry = sample.target, None, None
    if kept := store.read_picture(run.folder, sample) if run.media.with_ecgs else None:
        picture = run.media.picture(run.sample, *kept)
        geometry = kept[1] if picture else None
    is_unparsed = any(row["choice"] is None and row["rule"] != JUDGED for row in rows)
    is_judged = any(row["rule"] == JUDGED for row in rows)
    return Exhibit(
        title=f"{case.id} · {in_words(case.diagnosis)} · ECG {case.metadata.ecg_id}",
        facets=[
            in_words(case.diagnosis),
            case.verdict,
            [outcome, *["any error"] * (not all(row["right"] for row in rows))],
            ["some unparsed" if is_unparsed else "all read", *["some judged"] * is_judged],
        ],
        exchanges=[_exchange(*pair, geometry) for pair in zip(case.steps, rows, strict=True)],
        picture=picture,
        why_no_ecg="" if picture else run.media.why_no_ecg(bool(kept), why_not_kept),
    )


def _exchange(step: Step, row: dict[str, Any], geometry: Geometry | None) -> Exchange:
    choice = [] if row["choice"] is None else list(row["choice"])
    if row["rule"] == JUDGED:
        reading = f"Graded by the judge: {row['reason']}"
    else:
        reading = f"Read by the rule “{row['rule']}”" if choice else f"Unparsed ({row['rule']})"
    return Exchange(
        label=f"loop {step.loop} · " * (step.loop > 0) + STAGE_NAMES[step.stage],
        question=step.asked.question,
        options=step.asked.options,
        answer=step.answer,
        reply=row["reply"],
        choice=choice,
        reading=reading,
        is_right=bool(row["right"]),
        true_marks=_path(_places(step, step.answer, geometry)) if geometry else "",
        chosen_marks=_path(_places(step, choice, geometry)) if geometry else "",
    )


def _places(step: Step, options: Sequence[str], geometry: Geometry) -> list[Points]:
    if step.stage == "lead_grounding":
        leads = {lead for option in options for lead in leads_listed(option)}
        return [geometry.corners(panel) for panel in geometry.panels if panel.lead in leads]
    spans = map(range_of, options) if step.stage == "wave_grounding" else ()
    return [
        corners
        for span in spans
        if span and span.dimension == "time"
        for corners in geometry.spans(None, span.low * span.scale, span.high * span.scale)
    ]


def _path(places: Iterable[Points]) -> str:
    return "".join(f"M{' '.join(f'{x:.0f},{y:.0f}' for x, y in corners)}Z" for corners in places)
