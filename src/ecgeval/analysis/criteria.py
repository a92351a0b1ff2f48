"""The findings that can be asked about: their thresholds, wording and grounding, as data.

These are the criteria of ECG-Reasoning-Benchmark, which are simpler than clinical guidelines.
The analyser, the case builder, the counterfactual edits and `baseline/rules` all read this table.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

Target: TypeAlias = Literal["P", "QRS", "T", "ST-T", "premature QRS", "blocked P", "long RR"]

#: The unit of a finding with several conditions. A score of 1 is one `close` step past the limit.
SCORE = "score"


@dataclass(frozen=True)
class Quantity:
    """A number that can be read off an ECG. `Analysis.measure` takes its name."""

    name: str
    label: str
    unit: str

    @property
    def decimals(self) -> int:
        return 2 if self.unit == "mV" else 0

    def describe(self, value: float) -> str:
        """`PR interval 212 ms`."""
        return f"{self.label} {value:.{self.decimals}f} {self.unit}"


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity("heart_rate_bpm", "ventricular rate", "bpm"),
        Quantity("atrial_rate_bpm", "atrial rate", "bpm"),
        Quantity("rr_ms", "RR interval", "ms"),
        Quantity("p_ms", "P duration", "ms"),
        Quantity("pr_ms", "PR interval", "ms"),
        Quantity("qrs_ms", "QRS duration", "ms"),
        Quantity("qt_ms", "QT interval", "ms"),
        Quantity("qtc_ms", "QTc (Bazett)", "ms"),
        Quantity("qtc_fridericia_ms", "QTc (Fridericia)", "ms"),
        Quantity("axis_deg", "frontal QRS axis", "degrees"),
        Quantity("premature_qrs_ms", "QRS duration of the early beat", "ms"),
        Quantity("r_avl_mv", "R height in aVL", "mV"),
        Quantity("r_v1_mv", "R height in V1", "mV"),
        Quantity("r_v5v6_mv", "height of the taller R of V5 and V6", "mV"),
        Quantity("s_v1_mv", "S depth in V1", "mV"),
        Quantity("s_v3_mv", "S depth in V3", "mV"),
    )
}


@dataclass(frozen=True)
class NameLeads:
    """A grounding step: which leads show the finding? With `taller`, which of them has more R?"""

    taller: tuple[str, ...] = ()


@dataclass(frozen=True)
class PointAt:
    """A grounding step: where in the record is a wave of this kind?"""

    target: Target


@dataclass(frozen=True)
class MeasureIt:
    """A grounding step: how large is this quantity, on the beat just pointed at if there is one?"""

    quantity: str


Step: TypeAlias = NameLeads | PointAt | MeasureIt


@dataclass(frozen=True)
class Criterion:
    """One finding's definition.

    Attributes:
        phrase: The criterion, as an option of "what should be checked next?".
        question: A yes-or-no question that stands alone and states the threshold.
        threshold: The limit on `Finding.value`, in `unit`.
        above: Whether the finding is present above the threshold or below it.
        limit: The far end of the range, for a finding that holds only inside one.
        close: A margin smaller than this, in `unit`, is too close to call.
        leads: The leads in which it is looked for; `needed` of them must show it.
        if_yes: The grounding steps that follow each answer.
    """

    name: str
    phrase: str
    question: str
    threshold: float = 0
    unit: str = SCORE
    close: float = 1
    above: bool = True
    limit: float | None = None
    leads: tuple[str, ...] = ()
    needed: int = 1
    if_yes: tuple[Step, ...] = ()
    if_no: tuple[Step, ...] = ()

    def grounding(self, present: bool) -> tuple[Step, ...]:
        return self.if_yes if present else self.if_no

    @cached_property
    def target(self) -> Target | None:
        """The kind of wave that is its evidence."""
        steps = self.if_yes + self.if_no
        return next((step.target for step in steps if isinstance(step, PointAt)), None)


INFERIOR = ("II", "III", "aVF")
LATERAL = ("I", "aVL", "V5", "V6")
HIGH_LATERAL = ("I", "aVL")
INFARCTION_LEADS = {"anterior": ("V1", "V2", "V3", "V4"), "inferior": INFERIOR, "lateral": LATERAL}
ISCHEMIA_LEADS = {"anterior": ("V2", "V3", "V4"), "inferior": INFERIOR, "lateral": LATERAL}

#: ST depression must be this much deeper in V2 than elsewhere, in mV.
V2_DEPRESSION_ALLOWANCE = 0.03

_QRS = PointAt("QRS")
_AXIS = (_QRS, MeasureIt("axis_deg"))
_R_IN_V1 = (_QRS, MeasureIt("r_v1_mv"))


def _listed(leads: tuple[str, ...]) -> str:
    return f"{', '.join(leads[:-1])} and {leads[-1]}"


class _Limit(NamedTuple):
    """The fields of a `Criterion` that say where its finding begins."""

    threshold: float = 0
    unit: str = SCORE
    close: float = 1
    above: bool = True
    limit: float | None = None


_SCORED = _Limit()


def _measured(
    name: str,
    phrase: str,
    question: str,
    limit: _Limit,
    steps: tuple[Step, ...] = (),
    leads: tuple[str, ...] = (),
) -> Criterion:
    """A finding that is one number against a threshold, grounded alike whatever the answer."""
    phrase, question = (text.format_map(limit._asdict()) for text in (phrase, question))
    return Criterion(name, phrase, question, *limit, leads, len(leads), if_yes=steps, if_no=steps)


def _in_leads(
    name: str,
    phrase: str,
    sign: str,
    leads: tuple[str, ...],
    needed: int,
    limit: _Limit = _SCORED,
    target: Target = "QRS",
) -> Criterion:
    """A finding that `needed` of `leads` must show."""
    count, wave = {1: "one or more", 2: "two or more"}[needed], PointAt(target)
    question = f"Among leads {_listed(leads)}, do {count} have {sign.format_map(limit._asdict())}?"
    return Criterion(name, phrase, question, *limit, leads, needed, (NameLeads(), wave), (wave,))


_RHYTHM = (
    Criterion(
        "conduct_1to1",
        "One QRS complex for every P wave",
        "Leaving aside P waves that come after an early beat, does each P wave lead to a QRS?",
        threshold=0.5,
        unit="blocked P waves",
        close=0.25,
        above=False,
        if_no=(PointAt("blocked P"),),
    ),
    _measured(
        "pr_long",
        "A long PR interval",
        "Does the PR interval last more than {threshold} ms?",
        _Limit(200, "ms", close=10),
        (PointAt("P"), MeasureIt("pr_ms")),
    ),
    Criterion(
        "dropped_beat",
        "A pause where a beat is missing",
        "Is there a pause: an RR interval more than 1.4 times as long as the one before it?",
        threshold=1.4,
        unit="× previous RR",
        close=0.08,
        if_yes=(PointAt("long RR"),),
    ),
    Criterion(
        "blocked_p",
        "A blocked P wave inside the pause",
        "Does the pause hold a P wave that has no QRS, and that no early beat accounts for?",
        threshold=0.5,
        unit="blocked P waves",
        close=0.25,
        if_yes=(PointAt("blocked P"),),
    ),
    _measured(
        "slow_rate",
        "A slow ventricular rate",
        "Do the ventricles beat fewer than {threshold} times a minute?",
        _Limit(70, "bpm", close=2, above=False),
        (MeasureIt("heart_rate_bpm"),),
    ),
    _measured(
        "rr_regular",
        "Evenly spaced QRS complexes",
        "Are the beats evenly spaced, with RR intervals that vary by under {threshold:.0%}?",
        _Limit(0.06, "SD ÷ mean", close=0.02, above=False),
    ),
    Criterion(
        "afib",
        "Fibrillation of the atria",
        "Have fibrillatory waves taken the place of the P waves?",
    ),
    Criterion(
        "av_dissoc",
        "Atria and ventricles that beat independently",
        "Do the P waves keep a rhythm of their own, unrelated to the QRS complexes?",
        if_yes=(MeasureIt("atrial_rate_bpm"),),
    ),
    Criterion(
        "premature",
        "A beat that comes early",
        "Does any QRS complex come clearly earlier than the beats before it predict?",
        if_yes=(PointAt("premature QRS"),),
    ),
    Criterion(
        "prem_wide",
        "The width of the early beat beside the usual beats",
        "Is there an early beat whose QRS is clearly wider than that of the usual beats?",
        if_yes=(MeasureIt("premature_qrs_ms"),),
        if_no=(MeasureIt("premature_qrs_ms"),),
    ),
)

_CONDUCTION = (
    _measured(
        "qrs_wide",
        "A wide QRS complex",
        "Does the QRS complex last more than {threshold} ms?",
        _Limit(120, "ms", close=8),
        (_QRS, MeasureIt("qrs_ms")),
    ),
    _measured(
        "dom_s_v1v2",
        "A mainly negative QRS in V1 and V2",
        "In both V1 and V2, does the QRS reach further below the baseline than above it?",
        _Limit(0, "mV", close=0.1),
        (_QRS,),
        leads=("V1", "V2"),
    ),
    _in_leads(
        "mono_lat",
        "A wholly upright QRS with no Q wave in I, aVL and V6",
        "an upright QRS with no Q wave or S wave to speak of",
        ("I", "aVL", "V6"),
        2,
    ),
    _in_leads(
        "notch_lat",
        "A notch in the R wave of the lateral leads",
        "a mainly upright QRS with a notch in its R wave",
        LATERAL,
        1,
    ),
    _in_leads(
        "rpeak_v5v6",
        "A late peak of a single broad R wave in V5 or V6",
        "a single broad R wave that peaks 55 ms or more after the QRS begins",
        ("V5", "V6"),
        1,
    ),
    _in_leads(
        "rsr_v1v2",
        "A second R wave (RSR′) in V1 or V2",
        "a second upward deflection (R′) after the first",
        ("V1", "V2"),
        1,
    ),
    Criterion(
        "broad_r_v1",
        "A qR complex or a single broad R wave in V1",
        "Is the QRS in V1 a qR, or a single R wave that is broad and peaks after 55 ms?",
        leads=("V1",),
        if_yes=(_QRS,),
        if_no=(_QRS,),
    ),
    _in_leads(
        "slurred_s",
        "A drawn-out S wave in the lateral leads",
        "an S wave that outlasts the R wave before it, or lasts more than 40 ms",
        LATERAL,
        2,
    ),
    Criterion(
        "lbbb",
        "Block of the left bundle branch, complete or not",
        "Is the left bundle branch blocked, completely or incompletely?",
    ),
    Criterion(
        "rbbb",
        "Block of the right bundle branch, complete or not",
        "Is the right bundle branch blocked, completely or incompletely?",
    ),
    _measured(
        "lad",
        "A leftward QRS axis",
        "Does the frontal QRS axis lie between {limit} and {threshold} degrees?",
        _Limit(-30, "degrees", close=8, above=False, limit=-90),
        _AXIS,
    ),
    *(
        _measured(
            name,
            "A QRS axis to the right of +{threshold} degrees",
            "Does the frontal QRS axis lie between +{threshold} and +{limit} degrees?",
            _Limit(threshold, "degrees", close=8, limit=180),
            _AXIS,
        )
        for name, threshold in (("rad_lpfb", 90), ("rad_rvh", 100), ("axis_gt60", 60))
    ),
    *(
        _in_leads(f"{shape.lower()}_{place}", f"{named} in {_listed(leads)}", sign, leads, 1)
        for shape, named, sign in (
            ("qR", "A qR shape", "a small q wave and then a tall R wave (qR)"),
            ("rS", "An rS shape", "a small r wave and then a deep S wave (rS)"),
        )
        for place, leads in (("i_avl", HIGH_LATERAL), ("inf", INFERIOR))
    ),
)

_HYPERTROPHY = (
    _measured(
        "r_avl",
        "An R wave in aVL taller than {threshold} mV",
        "Is the R wave in aVL taller than {threshold} mV?",
        _Limit(1.1, "mV", close=0.07),
        (_QRS, MeasureIt("r_avl_mv")),
        leads=("aVL",),
    ),
    _measured(
        "sokolow",
        "Sokolow-Lyon voltage (S in V1 plus R in V5 or V6) over {threshold} mV",
        "Do the S wave in V1 and the taller R wave of V5 and V6 add up to over {threshold} mV?",
        _Limit(3.5, "mV", close=0.2),
        (_QRS, MeasureIt("s_v1_mv"), NameLeads(("V5", "V6")), _QRS, MeasureIt("r_v5v6_mv")),
        leads=("V1", "V5", "V6"),
    ),
    _measured(
        "cornell",
        "Cornell product (S in V3 plus R in aVL, times QRS duration) over {threshold} mV·s",
        "Add the S wave in V3 to the R wave in aVL, and multiply by the QRS duration in seconds. "
        "Is the product over {threshold} mV·s?",
        _Limit(0.244, "mV·s", close=0.02),
        (_QRS, MeasureIt("s_v3_mv"), _QRS, MeasureIt("r_avl_mv"), MeasureIt("qrs_ms")),
        leads=("aVL", "V3"),
    ),
    _in_leads(
        "lv_strain",
        "Left ventricular strain in the lateral leads",
        "a depressed ST segment that runs into an inverted T wave",
        LATERAL,
        1,
        target="ST-T",
    ),
    _measured(
        "dom_r_v1",
        "A mainly positive QRS in V1",
        "In V1, does the QRS reach further above the baseline than below it?",
        _Limit(0, "mV", close=0.07),
        _R_IN_V1,
        leads=("V1",),
    ),
    _measured(
        "r_v1_tall",
        "An R wave in V1 taller than {threshold} mV",
        "Is the R wave in V1 taller than {threshold} mV?",
        _Limit(1.5, "mV", close=0.1),
        _R_IN_V1,
        leads=("V1",),
    ),
)

_INFARCTION = tuple(
    criterion
    for territory, leads in INFARCTION_LEADS.items()
    for criterion in (
        _in_leads(
            f"ste_{territory}",
            f"A raised J point in the {territory} leads",
            "a J point more than {threshold} mV above the level at which the QRS begins",
            leads,
            2,
            _Limit(0.1, "mV", close=0.025),
        ),
        _in_leads(
            f"path_q_{territory}",
            f"Q waves of infarction in the {territory} leads",
            "a QS complex, a deep S wave after only a tiny r, or a Q wave that lasts over 30 ms "
            "and is deeper than "
            + ("0.075 mV" if territory == "anterior" else "a fifth of the R wave after it"),
            leads,
            2,
        ),
    )
)

_ISCHEMIA = tuple(
    criterion
    for territory, leads in ISCHEMIA_LEADS.items()
    for criterion in (
        _in_leads(
            f"std_{territory}",
            f"A lowered J point in the {territory} leads",
            "a J point more than {threshold} mV"
            + (" (in V2, 0.1 mV)" if "V2" in leads else "")
            + " below the level at which the QRS begins",
            leads,
            2,
            _Limit(0.07, "mV", close=0.02),
        ),
        _in_leads(
            f"twi_{territory}",
            f"T waves that point down in the {territory} leads",
            "an inverted T wave deeper than {threshold} mV",
            leads,
            2,
            _Limit(0.07, "mV", close=0.03),
            target="T",
        ),
    )
)

CRITERIA = {
    criterion.name: criterion
    for criterion in (*_RHYTHM, *_CONDUCTION, *_HYPERTROPHY, *_INFARCTION, *_ISCHEMIA)
}
