"""Simulating one ECG."""

import itertools
import logging
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ecgeval.ecg.value import Ecg
from ecgeval.simulate.conditions import Condition, condition_named
from ecgeval.simulate.criteria import RHYTHM_FINDINGS, beat_findings, rhythm_findings
from ecgeval.simulate.heart import TO_LEADS, Heart, Person, draw_heart, draw_within
from ecgeval.simulate.rhythms import MARGIN_S, RHYTHMS, Cycle, Pace, RhythmModel, flutter_period_s
from ecgeval.simulate.sites import SITES, Site
from ecgeval.simulate.tracing import place_waves, trace
from ecgeval.simulate.truth import Simulation, TrueWave, Truth
from ecgeval.support.errors import EcgevalError, checked_name
from ecgeval.support.files import seed_for

log = logging.getLogger(__name__)

_LIMITS = {
    "duration_s": (1, 86_400),
    "rate": (50, 10_000),
    "heart_rate_bpm": (20, 220),
    "pr_ms": (80, 500),
    "qrs_ms": (50, 220),
    "axis_deg": (-180, 180),
    "age": (18, 100),
}
_LEAST_TRACING_RATE = 400
_MOST_HEARTS = 2000
_MOST_RHYTHMS = 30


def simulate_ecg(
    condition: str = "normal",
    *,
    seed: int = 0,
    site: str | Site = "university",
    duration_s: float = 10,
    rate: float | None = None,
    heart_rate_bpm: float | None = None,
    pr_ms: float | None = None,
    qrs_ms: float | None = None,
    axis_deg: float | None = None,
    age: int | None = None,
    visit: int = 0,
) -> Simulation:
    """Simulate a 12-lead ECG from a cardiac dipole, with the exact truth about it.

    Args:
        condition: `normal`, the name of a diagnosis, or another name from
            `ecgeval.simulate.conditions.CONDITIONS`. A rhythm and a kind of beat can be joined:
            `atrial_fibrillation+lateral_ischemia`.
        seed: The person. Asking for another site, visit or measurement changes only that.
        site: The recording set-up: `university`, `emergency`, `clinic`, `archive`, `laboratory`,
            `noiseless`, or a `Site` of your own.
        duration_s: The length of the recording.
        rate: Samples a second, in place of the site's own.
        heart_rate_bpm: The mean ventricular rate, in place of the person's own.
        pr_ms: The PR interval, likewise.
        qrs_ms: The QRS duration, likewise.
        axis_deg: The frontal QRS axis, likewise.
        age: The person's age in years, which also shifts the intervals, the axis and the voltages.
        visit: Another number gives another recording of the same person.

    Returns:
        The recording as `.ecg`, and its waves, measurements and findings as `.truth`.

    Raises:
        EcgevalError: The condition or site is unknown, or a value is out of range.

    Example:
        >>> simulate_ecg("first_degree_av_block", pr_ms=260).truth.findings["pr_long"]
        True
    """
    _check_limits(
        duration_s=duration_s,
        rate=rate,
        heart_rate_bpm=heart_rate_bpm,
        pr_ms=pr_ms,
        qrs_ms=qrs_ms,
        axis_deg=axis_deg,
        age=age,
    )
    recipe, machine = condition_named(condition), _site(site, rate)
    rhythm = RHYTHMS[recipe.rhythm or "sinus"]
    person, pace = _draw_person(recipe, seed, age, duration_s)
    heart, findings = _heart_showing(recipe, person, seed)
    if qrs_ms is not None or axis_deg is not None:
        usual = replace(heart.usual, qrs_s=qrs_ms / 1000) if qrs_ms else heart.usual
        heart = replace(heart, usual=usual if axis_deg is None else usual.with_axis(axis_deg))
        findings = beat_findings(heart.usual)
    pace = replace(
        pace,
        rr_s=60 / heart_rate_bpm if heart_rate_bpm else pace.rr_s,
        pr_s=pr_ms / 1000 if pr_ms else pace.pr_s,
        rng=_random(seed, "beats", visit),
    )
    # By chance a short strip may not show its rhythm. A requested value, though, may rule it out.
    for _ in range(1 if heart_rate_bpm or pr_ms else _MOST_RHYTHMS):
        cycles = list(rhythm.cycles(pace))
        waves = place_waves(heart, cycles, pace)
        whole = [wave for wave in waves if wave.start_s >= 0 and wave.end_s <= duration_s]
        measurements = _measurements(heart, rhythm, cycles, whole, pace)
        found = findings | rhythm_findings(rhythm, whole, measurements["pr_ms"])
        if _promises_kept(recipe.defining, found):
            break
    if pr_ms is not None and not any(c.p_s is not None and c.qrs_s is not None for c in cycles):
        log.warning("pr_ms has no effect: in %s no P wave is conducted.", condition)

    oversampling = math.ceil(_LEAST_TRACING_RATE / machine.rate)
    margin, length = round(MARGIN_S * machine.rate), round(duration_s * machine.rate)
    steps = np.arange(-margin * oversampling, (length + margin) * oversampling)
    sources = trace(heart, rhythm, waves, pace, steps / (machine.rate * oversampling))
    stored = machine.record(sources, oversampling, _random(seed, "noise", visit))
    signal = (TO_LEADS @ stored[:, margin : margin + length]).astype(np.float32)
    return Simulation(
        Ecg(signal, machine.rate, id=f"{condition}-{seed}" + f"-{visit}" * bool(visit)),
        Truth(
            condition,
            person.age,
            person.sex,
            tuple(wave for wave in waves if wave.end_s > 0 and wave.start_s < duration_s),
            measurements,
            found,
            recipe.diagnoses if _promises_kept(recipe.defining, found) else (),
        ),
    )


def _promises_kept(intended: Mapping[str, bool], found: Mapping[str, bool]) -> bool:
    return intended.items() <= found.items()


def _check_limits(**values: float | None) -> None:
    for name, value in values.items():
        low, high = _LIMITS[name]
        if value is not None and not low <= value <= high:
            raise EcgevalError(
                f"cannot simulate {name}={value}", cure=f"Give a value from {low} to {high}."
            )


def _site(site: str | Site, rate: float | None) -> Site:
    machine = SITES[checked_name("site", site, SITES)] if isinstance(site, str) else site
    return replace(machine, rate=rate or machine.rate)


def _random(seed: int, *purpose: object) -> np.random.Generator:
    return np.random.default_rng(seed_for(seed, *purpose))


def _draw_person(
    recipe: Condition, seed: int, age: int | None, duration_s: float
) -> tuple[Person, Pace]:
    rng = _random(seed, "person")
    own_age = round(20 + 70 * rng.beta(2.2, 2))
    person = Person(age or own_age, "male" if rng.random() < 0.5 else "female")
    healthy_bpm = np.clip(rng.normal(73 - 2 * person.maleness, 9), 60, 97)
    healthy_pr = np.clip(rng.normal(157 + 0.35 * person.years_past_55, 14), 124, 186)
    rr_s = 60 / draw_within(recipe.heart_rate_bpm, healthy_bpm, rng)
    pr_s = draw_within(recipe.pr_ms, healthy_pr, rng) / 1000
    return person, Pace(rr_s, pr_s, duration_s, rng.uniform(0.18, 0.28), rng)


def _heart_showing(recipe: Condition, person: Person, seed: int) -> tuple[Heart, dict[str, bool]]:
    """The first of this person's possible hearts whose beat clearly has the intended findings."""
    rng, intended = _random(seed, "heart"), recipe.intended
    about_the_beat = {name: has for name, has in intended.items() if name not in RHYTHM_FINDINGS}
    for _ in range(_MOST_HEARTS):
        heart = draw_heart(person, recipe, rng)
        findings = beat_findings(heart.usual)
        if _promises_kept(about_the_beat, findings):
            return heart, findings
    raise EcgevalError(f"no heart of seed {seed} shows {recipe.report}", cure="Try another seed.")


def _measurements(
    heart: Heart, rhythm: RhythmModel, cycles: list[Cycle], whole: list[TrueWave], pace: Pace
) -> dict[str, float | None]:
    def per_minute(kind: str) -> float | None:
        onsets = [wave.start_s for wave in whole if wave.wave == kind]
        return 60 * (len(onsets) - 1) / (onsets[-1] - onsets[0]) if len(onsets) > 1 else None

    def median_ms(seconds: list[float]) -> float | None:
        return 1000 * float(np.median(seconds)) if seconds else None

    usual = [wave for wave in whole if wave.wave != "P" and not wave.premature]
    pr = [
        cycle.qrs_s - cycle.p_s
        for cycle in cycles
        if cycle.p_s is not None and cycle.qrs_s is not None and not cycle.premature
        if cycle.p_s >= 0 and cycle.qrs_s <= pace.duration_s
    ]
    qt = [t.end_s - qrs.start_s for qrs, t in itertools.pairwise(usual) if t.wave == "T"]
    fluttering = rhythm.atria == "flutter"
    return {
        "heart_rate_bpm": per_minute("QRS"),
        "atrial_rate_bpm": 60 / flutter_period_s(pace.rr_s) if fluttering else per_minute("P"),
        "pr_ms": median_ms(pr),
        "qrs_ms": 1000 * heart.usual.qrs_s,
        "qt_ms": median_ms(qt),
        "axis_deg": heart.usual.axis_deg,
    }
