"""Measures an edited simulation from the simulator's own boundaries, without the analyser."""

import numpy as np

TERRITORIES = {
    "st": {"anterior": "V1 V2 V3 V4", "inferior": "II III aVF", "lateral": "I aVL V5 V6"},
    "t": {"anterior": "V2 V3 V4", "inferior": "II III aVF", "lateral": "I aVL V5 V6"},
}


def true_value(simulation, edited, quantity, territory=None):
    truth, original = simulation.truth.measurements, simulation.ecg
    if quantity == "rate":
        return rate_bpm(edited)
    after = _mean_beat(simulation, edited)
    before, qrs, t_wave = _mean_beat(simulation, original), *_spans(simulation)
    if quantity == "pr":
        return truth["pr_ms"] + _p_peak_ms(before) - _p_peak_ms(after)
    if quantity == "qrs":
        return truth["qrs_ms"] * _steep_ms(after) / _steep_ms(before)
    lead = dict(zip(edited.leads, after, strict=True))
    if quantity == "axis":
        net_i, net_avf = (lead[name][qrs].max() + lead[name][qrs].min() for name in ("I", "aVF"))
        return np.degrees(np.arctan2(net_avf, net_i))
    if quantity == "voltage":
        return max(lead["V5"][qrs].max(), lead["V6"][qrs].max()) - lead["V1"][qrs].min()
    rows = [lead[name] for name in TERRITORIES[quantity][territory].split()]
    if quantity == "st":
        return sorted(row[qrs.stop] for row in rows)[-2]
    return sorted(max(row[t_wave], key=abs) for row in rows)[1]


def rate_bpm(ecg):
    """From the moments at which the signal is at its steepest."""
    speed = np.linalg.norm(np.diff(ecg.signal, axis=1), axis=0)
    fast = np.flatnonzero(speed > 0.5 * speed.max())
    beats = fast[np.diff(fast, prepend=-np.inf) > 0.25 * ecg.rate]
    beats = beats[beats > 0.15 * ecg.rate]
    return 60 * ecg.rate * (len(beats) - 1) / (beats[-1] - beats[0])


_ONSET_MS = 330


def _mean_beat(simulation, ecg):
    """Leads × milliseconds, from the level at QRS onset."""
    onsets = [wave.start_s for wave in simulation.truth.of("QRS")[1:-2]]
    fine = ecg.resampled(1000).signal
    beat = np.mean([fine[:, round(1000 * s) - _ONSET_MS :][:, :900] for s in onsets], axis=0)
    return beat - beat[:, [_ONSET_MS - 2]]


def _spans(simulation):
    truth = simulation.truth.measurements
    end = _ONSET_MS + round(truth["qt_ms"])
    return slice(_ONSET_MS, _ONSET_MS + round(truth["qrs_ms"])), slice(end - 170, end)


def _p_peak_ms(beat):
    energy = (beat[:, 60 : _ONSET_MS - 10] ** 2).sum(axis=0) ** 2
    return np.average(np.arange(len(energy)), weights=energy)


def _steep_ms(beat):
    """The time in which the QRS covers the middle four fifths of its path."""
    steps = np.linalg.norm(np.diff(beat[:, _ONSET_MS : _ONSET_MS + 170], axis=1), axis=0)
    path = np.cumsum(steps**2)
    first, last = np.interp([0.1, 0.9], path / path[-1], np.arange(len(path)))
    return last - first
