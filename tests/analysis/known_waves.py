"""Analyses in which the waves come from the simulator, so that only our own rules are on trial."""

from functools import cache

import ecgeval
from ecgeval.analysis.analyze import interpret
from ecgeval.analysis.waves.types import Delineation, Wave


@cache
def simulated(condition="normal", seed=1, **options):
    return ecgeval.simulate_ecg(condition, seed=seed, **options)


def with_true_waves(simulation, ecg=None):
    ecg, truth = ecg or simulation.ecg, simulation.truth
    waves = tuple(
        Wave(wave.wave, wave.start_s, wave.end_s)
        for wave in truth.waves
        if wave.start_s >= 0 and wave.end_s <= ecg.duration_s and not wave.hidden
    )
    fibrillation = float(truth.findings.get("afib", False) or "flutter" in truth.condition)
    return interpret(ecg, Delineation(waves, dict.fromkeys(ecg.leads, waves), fibrillation))
