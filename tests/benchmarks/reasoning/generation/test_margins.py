"""The analyser's answers are more precise than the questions need."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

import ecgeval
from ecgeval.analysis.measurements import AMPLITUDES
from ecgeval.benchmarks.reasoning.generation.leads import sure_leads
from ecgeval.benchmarks.reasoning.generation.margins import sure_answers
from ecgeval.benchmarks.reasoning.generation.precision import PRECISION, value_of
from ecgeval.benchmarks.reasoning.generation.windows import spots_of
from ecgeval.simulate.conditions import CONDITIONS


def true_values(simulation):
    """Sizes are read off the signal by ruler, between the true boundaries."""
    ecg, truth = simulation.ecg, simulation.truth
    beats = [w for w in truth.of("QRS") if 0.05 < w.start_s < ecg.duration_s - 0.3]
    values = {"rr_ms": 1000 * np.diff([w.start_s for w in beats]).max(), **truth.measurements}
    spans = [
        (round(w.start_s * ecg.rate), round(w.end_s * ecg.rate)) for w in beats if not w.premature
    ]
    for name, (direction, leads) in AMPLITUDES.items():
        signal = ecg.signal[list(map(ecg.leads.index, leads))] * (1 if direction == "up" else -1)
        sizes = [signal[:, a:b].max(axis=1) - signal[:, a - 8 : a].mean(axis=1) for a, b in spans]
        values[name] = max(np.median(sizes, axis=0).max(), 0)
    return values


def test_the_errors_that_bins_allow_for_are_not_understated():
    errors = defaultdict(list)
    for seed, condition in enumerate(CONDITIONS):
        simulation = ecgeval.simulate_ecg(condition, seed=seed, site="emergency")
        analysis = ecgeval.analyze(simulation.ecg)
        for name, true in true_values(simulation).items():
            if name in PRECISION and None not in (true, ours := value_of(name, analysis)):
                errors[name].append(abs(ours - true))
    means = {name: (round(float(np.mean(each)), 3), len(each)) for name, each in errors.items()}
    assert len(means) == len(PRECISION) - 1
    assert all(mean <= PRECISION[name].error for name, (mean, _) in means.items()), means


def answers_for(ecg):
    return sure_answers(ecgeval.analyze(ecg), borderline=False)


def test_the_axis_of_a_tiny_qrs_is_not_asked_about():
    ecg = ecgeval.simulate_ecg(axis_deg=40, site="noiseless").ecg
    gains = np.array([0.1] * 6 + [1] * 6, np.float32)[:, None]
    assert answers_for(ecg)["lad"] is False
    assert "lad" not in answers_for(replace(ecg, signal=ecg.signal * gains))


def test_shapes_are_not_asked_about_where_they_come_and_go():
    wide, narrow = (
        ecgeval.simulate_ecg(name, heart_rate_bpm=60, site="noiseless")
        for name in ("complete_right_bundle_branch_block", "normal")
    )
    old, new = (round(500 * (each.truth.of("QRS")[6].start_s - 0.35)) for each in (wide, narrow))
    signal = np.hstack([wide.ecg.signal[:, :old], narrow.ecg.signal[:, new:]])
    assert answers_for(wide.ecg)["qrs_wide"] is True
    assert "qrs_wide" not in answers_for(replace(wide.ecg, signal=signal))


def test_no_p_wave_is_a_wrong_option_in_a_complete_block():
    simulation = ecgeval.simulate_ecg("third_degree_av_block", site="noiseless")
    spots = spots_of(ecgeval.analyze(simulation.ecg), "blocked P")
    middles = [50 * (p.start_s + p.end_s) for p in simulation.truth.of("P") if not p.hidden]
    assert spots.right
    assert all(any(a < each < b for a, b in spots.barred) for each in middles if 60 < each < 940)


def test_avr_is_never_an_option():
    analysis = ecgeval.analyze(ecgeval.simulate_ecg("lateral_t_inversion", site="noiseless").ecg)
    criterion = analysis.findings["twi_lateral"].criterion
    signs = sure_leads(criterion, criterion.if_yes[0], analysis)
    assert (signs["V6"], "aVR" in signs) == (True, False)
