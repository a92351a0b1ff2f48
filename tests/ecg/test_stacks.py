"""Files of many recordings, and signals beside a header struct."""

import gzip
import tracemalloc

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import ecgeval
from ecgeval.ecg.formats import arrays
from ecgeval.ecg.reader import count_records, read_file
from ecgeval.support.errors import RecordError
from tests.ecg.made import LEADS, assert_same, microvolts
from tests.ecg.test_arrays import save_hdf5

STACK = np.stack([microvolts(seed=seed) for seed in range(3)])
SAVERS = {
    "a.npy": np.save,
    "a.npz": lambda path, array: np.savez(path, X=array, y=np.zeros((3, 5))),
    "packed.npz": lambda path, array: np.savez_compressed(path, X=array),
    "a.h5": lambda path, array: save_hdf5(path, {"x": array, "age": [1, 2, 3]}),
}
SHAPES = {
    "leads first": STACK,
    "leads last": STACK.transpose(0, 2, 1),
    "EchoNext": STACK.transpose(0, 2, 1)[:, None],
    "Fortran": np.asfortranarray(STACK),
}


def row_of(path, row, rate=500, unit="uV"):
    return read_file(path, str(row), rate=rate, unit=unit, row=row)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", SAVERS)
def test_each_row_is_a_recording(tmp_path, name, shape):
    SAVERS[name](tmp_path / name, SHAPES[shape])
    assert count_records(tmp_path / name) == 3
    for row in (2, 0, 1):
        assert_same(row_of(tmp_path / name, row), STACK[row])
    with pytest.raises(RecordError, match="no row 3"):
        row_of(tmp_path / name, 3)


def test_a_stack_of_single_leads_and_the_columns_beside_it(tmp_path):
    np.savez(tmp_path / "a.npz", signals=STACK[:, :1], ids=[b"p", b"q", b"r"], af=[0, 1, 0])
    np.testing.assert_allclose(row_of(tmp_path / "a.npz", 1).lead("ECG"), STACK[1, 0] / 1000)
    assert arrays.read_row_columns(tmp_path / "a.npz") == {"ids": ["p", "q", "r"], "af": [0, 1, 0]}


def test_a_row_of_a_vast_stack_costs_no_more_than_itself(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (10**8, 12, 300), "i2", chunks=(1, 12, 300))[77] = microvolts()
    assert count_records(tmp_path / "a.h5") == 10**8
    assert_same(row_of(tmp_path / "a.h5", 77))


@pytest.mark.parametrize("order", [(4, 5, 3), (3, 5, 4)])
def test_unnamed_augmented_leads_are_placed_by_their_sums(tmp_path, order):
    np.save(tmp_path / "a.npy", STACK[:, [0, 1, 2, *order, *range(6, 12)]])
    ecg = row_of(tmp_path / "a.npy", 0)
    assert_same(ecg)
    assert ", ".join(LEADS[row] for row in order) in ecg.warnings[0]


@pytest.mark.parametrize(
    ("name", "others", "scale"),
    [("ecg_tracings.hdf5", {}, 1), ("part.hdf5", {"exam_id": [4, 5, 6]}, 2), ("exams.hdf5", {}, 2)],
)
def test_the_code_releases_are_read_in_millivolts(tmp_path, name, others, scale):
    padded = np.pad(STACK.transpose(0, 2, 1), ((0, 0), (1898, 1898), (0, 0)))
    save_hdf5(tmp_path / name, {"tracings": padded * scale / 1000, **others})
    ecg = row_of(tmp_path / name, 1, rate=None, unit=None)
    assert ecg.rate == 400
    np.testing.assert_allclose(ecg.signal, STACK[1] / 1000, atol=1e-6)
    told = row_of(tmp_path / name, 1, rate=None, unit="mV")
    assert any("halved" in warning for warning in told.warnings) == (scale == 2)


def test_a_file_in_codes_layout_keeps_its_own_lead_names(tmp_path):
    padded = np.pad(STACK[:, ::-1].transpose(0, 2, 1), ((0, 0), (1898, 1898), (0, 0)))
    save_hdf5(tmp_path / "exams.h5", {"tracings": padded / 500, "leads": LEADS[::-1], "fs": 500})
    assert_same(row_of(tmp_path / "exams.h5", 0, unit=None))


def test_cpscs_struct_gives_age_and_sex(tmp_path):
    savemat(tmp_path / "a.mat", {"ECG": {"sex": "Male", "age": 60, "data": microvolts()}})
    subject = arrays.read_subject(tmp_path / "a.mat")
    assert (subject.age, subject.sex) == (60, "Male")


BACKWARDS = LEADS[::-1]
CHANNELS = np.array(
    [(lead, "uV", 500) for lead in BACKWARDS], [(k, object) for k in ("label", "unit", "fs")]
)


@pytest.mark.parametrize(
    ("header", "steps"),
    [
        ({"fs": "500 Hz", "units": "uV", "leads": np.array(BACKWARDS, object)}, 1),
        (
            {"frequency": [500] * 12, "units": ["uV"] * 12, "label": BACKWARDS, "name": "Ekgstrom"},
            1,
        ),
        ({"freq": 500, "units": "mV", "desc": BACKWARDS, "gain": [2000] * 12, "nsig": 12}, 2),
        ({"channels": CHANNELS, "filters": np.eye(3), "notes": np.array([[1, 2], "a"], object)}, 1),
    ],
)
def test_a_signal_beside_a_header_struct(tmp_path, header, steps):
    savemat(tmp_path / "a.mat", {"record": steps * microvolts()[::-1].T, "header": header})
    assert_same(ecgeval.read(tmp_path / "a.mat"))


def peak_of_refusal(path, message, **given):
    tracemalloc.start()
    try:
        with pytest.raises(RecordError, match=message):
            ecgeval.read(path, **given)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("rate", "message"), [(100, "22.2 hours"), (None, "does not state")])
def test_a_long_signal_is_refused_before_it_is_loaded(tmp_path, rate, message):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("signal", (12, 8_000_000), "f8", chunks=True)
    assert peak_of_refusal(tmp_path / "a.h5", message, rate=rate, unit="mV") < 20e6


def test_compressed_files_are_measured_before_they_are_unpacked(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0\n" * 500_000) * 101)
    assert peak_of_refusal(tmp_path / "a.csv.gz", "unpacks to over the limit") < 20e6
    savemat(tmp_path / "a.mat", {"ECG": {"data": np.zeros((12, 5000))}}, do_compression=True)
    monkeypatch.setattr("ecgeval.ecg.limits.check_unpacked.__defaults__", (400_000,))
    assert peak_of_refusal(tmp_path / "a.mat", "unpacks to over the limit") < 400_000
