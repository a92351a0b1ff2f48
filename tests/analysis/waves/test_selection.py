import numpy as np
import pytest

from ecgeval.analysis.waves.boundaries import boundaries
from ecgeval.analysis.waves.preparation import BLOCK, KINDS, RATE
from ecgeval.analysis.waves.selection import select_waves

LENGTH = 20 * BLOCK
WIDTHS_S = {"P": 0.1, "QRS": 0.1, "T": 0.2}


def beats(onsets, p=1.0, t=1.0):
    """Rows of (kind, onset, probability) for sinus beats with these QRS onsets."""
    return [
        wave for at in onsets for wave in (("P", at - 0.2, p), ("QRS", at, 1.0), ("T", at + 0.2, t))
    ]


def painted(waves):
    probabilities = np.zeros((len(KINDS), LENGTH), np.float32)
    for kind, onset, probability in waves:
        first, last = round(onset * RATE), round((onset + WIDTHS_S[kind]) * RATE)
        probabilities[KINDS.index(kind), first:last] = probability
    return probabilities


def onsets(waves, kind, fibrillation=0.0):
    chosen = select_waves(painted(waves), np.full(LENGTH // BLOCK, fibrillation, np.float32))
    return [round(wave.start / RATE, 2) for wave in chosen if wave.kind == kind]


def test_a_faint_p_wave_counts_where_the_atrial_rhythm_calls_for_one():
    dropped_beat = beats([1, 2, 3, 5, 6, 7])
    assert 3.8 in onsets([*dropped_beat, ("P", 3.8, 0.25)], "P")
    assert 3.48 not in onsets([*dropped_beat, ("P", 3.48, 0.25)], "P")


def test_a_faint_p_wave_counts_at_the_usual_distance_before_an_early_beat():
    assert 3.52 in onsets(beats([1, 2, 3, 5.4, 6.4]) + beats([3.72], p=0.25), "P")


def test_a_p_wave_on_a_t_wave_needs_the_rhythm_behind_it():
    assert 3.24 not in onsets([*beats(range(1, 9)), ("P", 3.24, 0.9)], "P")
    two_to_one = beats(range(1, 9)) + [("P", at + 0.28, 0.6) for at in range(1, 9)]
    assert len(onsets(two_to_one, "P")) == 16


def test_no_p_wave_is_guessed_in_the_t_wave_of_an_early_beat():
    ectopic = [("QRS", 3.56, 1.0), ("T", 3.76, 1.0), ("P", 3.8, 0.9)]
    assert 3.8 not in onsets(beats([1, 2, 3, 5, 6, 7]) + ectopic, "P")


def test_faint_p_waves_alone_do_not_make_a_rhythm():
    assert onsets(beats(range(1, 9), p=0.3), "P") == []


def test_fibrillation_overrules_all_but_certain_p_waves():
    assert onsets(beats(range(1, 9), p=0.8), "P", fibrillation=0.9) == []
    assert len(onsets(beats(range(1, 9), p=1.0), "P", fibrillation=0.6)) == 8


def test_each_beat_gets_one_t_wave_however_faint():
    assert onsets([*beats([1, 2], t=0.2), *beats([3]), ("T", 3.5, 0.6)], "T") == [1.2, 2.2, 3.2]


def test_of_two_qrs_complexes_too_close_together_the_likelier_stays():
    assert onsets([("QRS", 1, 0.6), ("QRS", 1.12, 1.0), ("QRS", 2, 0.4)], "QRS") == [1.12]


def test_boundaries_are_finer_than_a_sample_and_the_consensus_is_their_median():
    leads = np.zeros((3, len(KINDS), LENGTH), np.float32)
    leads[:, 1, 101:125] = 1
    leads[:, 1, 100] = (0.25, 0.5, 1)
    leads[2, 1, 95:100] = 1
    waves = select_waves(leads.mean(axis=0), np.zeros(LENGTH // BLOCK, np.float32))
    (spans,) = boundaries(waves, leads, np.zeros((3, LENGTH), bool))
    assert spans[:, 0] == pytest.approx([100, 100.25, 100, 94.5])
    assert spans[:, 1] == pytest.approx([124.5] * 4)
