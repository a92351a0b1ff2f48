import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from ecgeval import Ecg

RATES = st.sampled_from([50, 100, 128, 200, 250, 257, 360, 400, 500, 1000, 2000])


@given(RATES, RATES, st.integers(2, 700))
@example(500, 250, 5000)
@example(100, 500, 2)
def test_resampling_equals_scipys(old, new, length):
    noise = np.random.default_rng(length).normal(size=(12, length))
    ecg = Ecg(noise + np.linspace(-2, 3, length), old)
    expected = resample_poly(ecg.signal.astype(float), new, old, axis=1, padtype="line")
    np.testing.assert_allclose(ecg.resampled(new).signal, expected, atol=2e-5)
