"""A small recording that obeys Einthoven's law, and ways to save it."""

import numpy as np

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg

LEADS = list(STANDARD_LEADS)


def microvolts(samples=300, seed=0):
    """Whole microvolts, 12 leads × samples, each lead with another shape."""
    rng = np.random.default_rng(seed)
    time = np.arange(samples) / 500
    waves = np.sin(2 * np.pi * rng.uniform(3, 12, (8, 1)) * time + rng.uniform(0, 6, (8, 1)))
    one, two, *chest = 2 * np.rint(waves * rng.uniform(300, 800, (8, 1)))
    limb = [one, two, two - one, -(one + two) / 2, one - two / 2, two - one / 2]
    return np.array([*limb, *chest]).astype(int)


def made_ecg(samples=300, seed=0):
    return Ecg(microvolts(samples, seed) / 1000, 500)


def save_wfdb(stem, digits=None, *, gain="1000/mV", leads=LEADS, comments=(), name=None, mat=False):
    """A record written by hand, so that no test depends on the writer that it checks."""
    digits = (microvolts() if digits is None else digits).astype("<i2")
    file, format = (f"{stem.name}.mat", "16+24") if mat else (f"{stem.name}.dat", "16")
    gains = [gain] * len(digits) if isinstance(gain, str) else gain
    lines = [f"{name or stem.name} {len(digits)} 500 {digits.shape[1]}"] + [
        f"{file} {format} {gain} 16 0 {row[0]} {row.sum(dtype=np.int16)} 0 {lead}"
        for row, gain, lead in zip(digits, gains, leads, strict=True)
    ]
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_name(file).write_bytes(bytes(24 * mat) + digits.T.tobytes())
    header = stem.with_name(f"{stem.name}.hea")
    header.write_text("\n".join([*lines, *(f"#{comment}" for comment in comments)]) + "\n")
    return header


def assert_same(ecg, digits=None):
    expected = (microvolts() if digits is None else digits) / 1000
    assert ecg.leads == STANDARD_LEADS
    assert ecg.rate == 500
    np.testing.assert_allclose(ecg.signal, expected, atol=1e-6)
