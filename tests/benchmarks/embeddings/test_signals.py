import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ecgeval import Ecg
from ecgeval.benchmarks.embeddings.signals import CommonFormat, unpadded
from tests.benchmarks.embeddings import planted
from tests.benchmarks.embeddings.planted import run, write_hospital

PADDING = st.just(0) | st.integers(20, 600)


@given(before=PADDING, after=PADDING, filler=st.sampled_from([0, np.nan]))
def test_padding_is_stripped_and_nothing_else(before, after, filler):
    signal = np.random.default_rng(0).normal(size=(12, 400)).astype(np.float32)
    signal[:, 100:200] = 0
    padded = np.pad(signal, ((0, 0), (before, after)), constant_values=filler)
    assert np.array_equal(unpadded(Ecg(padded, 400)).signal, signal)


def test_a_zero_first_sample_or_a_flat_record_is_not_padding():
    signal = np.ones((12, 500))
    signal[:, 0] = 0
    assert unpadded(Ecg(signal, 500)).duration_s == unpadded(Ecg(signal * 0, 500)).duration_s == 1


@given(rate=st.sampled_from([100, 257, 400, 500, 1000]), seconds=st.sampled_from([7.335, 10, 31]))
def test_every_format_comes_out_at_one_length(rate, seconds):
    ecg = Ecg(np.ones((1, int(np.ceil(rate * seconds)))), rate, ("II",))
    assert CommonFormat(100, 7.335)(ecg).signal.shape == (1, 734)


def test_a_model_cannot_tell_hospitals_by_their_file_format(tmp_path):
    data = {
        "plain": write_hospital(tmp_path / "a", 0, patients=10, rate=250, seconds=3),
        "padded": write_hospital(tmp_path / "b", 1, patients=10, rate=100, seconds=2, pad=70),
    }
    formats = []
    for equalise in (True, False):
        model = planted.Noise()
        scores = run(data, model, tmp_path / str(equalise), sizes=[10], equalise=equalise)
        formats.append({(ecg.rate, ecg.duration_s) for ecg in model.seen})
        assert any("100 Hz and their first 2 s" in note for note in scores.notes) == equalise
    assert formats == [{(100, 2)}, {(250, 3), (100, 3.4)}]
