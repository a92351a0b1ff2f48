import h5py
import numpy as np
import pytest
from scipy.io import savemat

import ecgeval
from ecgeval.support.errors import RecordError
from tests.ecg.made import LEADS, assert_same, microvolts


def save_hdf5(path, variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


SAVERS = {
    "a.npz": lambda path, variables: np.savez(path, **variables),
    "a.mat": savemat,
    "a.h5": save_hdf5,
}


@pytest.mark.parametrize("shape", [lambda a: a, np.transpose, lambda a: a[None]])
def test_a_bare_array_either_way_round_needs_rate_and_unit(tmp_path, shape):
    np.save(tmp_path / "a.npy", shape(microvolts()))
    assert_same(ecgeval.read(tmp_path / "a.npy", rate=500, unit="uV"))
    with pytest.raises(RecordError, match=r"--rate .* and --unit"):
        ecgeval.read(tmp_path / "a.npy")


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_may_describe_itself(tmp_path, name):
    variables = {"x": microvolts()[::-1], "Fs": 500, "units": "uV", "lead_names": LEADS[::-1]}
    SAVERS[name](tmp_path / name, variables)
    ecg = ecgeval.read(tmp_path / name)
    assert_same(ecg)
    assert ecg.warnings == ()


@pytest.mark.parametrize("name", SAVERS)
def test_an_array_for_each_lead(tmp_path, name):
    SAVERS[name](tmp_path / name, dict(zip(LEADS, microvolts(), strict=True)))
    assert_same(ecgeval.read(tmp_path / name, rate=500, unit="uV"))


def test_a_matlab_struct_and_hdf5_attributes(tmp_path):
    savemat(tmp_path / "a.mat", {"ECG": {"age": 52, "data": microvolts(), "fs": 500}})
    assert_same(ecgeval.read(tmp_path / "a.mat", unit="uV"))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("group/ecg", data=microvolts()).attrs.update(rate=500, unit="uV")
    assert_same(ecgeval.read(tmp_path / "a.h5"))


def test_matlab_7_3(tmp_path):
    def text(file, name, value):
        dataset = file.create_dataset(name, data=np.array([[ord(c)] for c in value], np.uint16))
        dataset.attrs["MATLAB_class"] = np.bytes_("char")
        return dataset.ref

    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.update(val=microvolts()[::-1].T, fs=[[500.0]])
        text(file, "unit", "uV")
        cells = [[text(file, f"#refs#/{n}x", lead)] for n, lead in enumerate(LEADS[::-1])]
        leads = file.create_dataset("leads", data=cells, dtype=h5py.ref_dtype)
        leads.attrs["MATLAB_class"] = np.bytes_("cell")
    assert_same(ecgeval.read(tmp_path / "a.mat"))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"a": microvolts(), "b": microvolts()}, r"several arrays \(a, b\)"),
        ({"a": np.zeros((3, 12, 100))}, "not one recording"),
        ({"a": np.zeros((100, 100))}, "up to 64 leads"),
        ({"a": microvolts(), "leads": LEADS[:8]}, "12 channels, 8 lead names"),
        ({"a": np.array([{}], object)}, "Python objects"),
        ({"a": np.full((12, 100), np.nan)}, "every sample is missing"),
        ({"a": 1}, "holds no signal"),
    ],
)
def test_what_is_not_one_recording_is_refused(tmp_path, variables, message):
    np.savez(tmp_path / "a.npz", **variables)
    with pytest.raises(RecordError, match=message):
        ecgeval.read(tmp_path / "a.npz", rate=500, unit="mV")


def test_a_vast_array_in_a_small_file_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("ecg", (12, 10**11), "f4", chunks=(12, 1000))
    with pytest.raises(RecordError, match="over the limit"):
        ecgeval.read(tmp_path / "a.h5", rate=500, unit="mV")


@pytest.mark.parametrize("name", SAVERS)
def test_a_truncated_file_is_named(tmp_path, name):
    SAVERS[name](tmp_path / name, {"signal": microvolts()})
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:5000])
    with pytest.raises(RecordError, match=f"{name}: is truncated"):
        ecgeval.read(tmp_path / name, rate=500, unit="uV")


@pytest.mark.parametrize(
    ("name", "first"), [("cpsc-original.mat", 0.2019), ("sph/SPH00001.h5", 0.0216)]
)
def test_real_arrays(test_data, name, first):
    ecg = ecgeval.read(test_data / "formats" / name, rate=500, unit="mV")
    assert ecg.signal.shape == (12, 5000)
    assert ecg.signal[0, 0] == pytest.approx(first, abs=1e-4)
    assert ecg.warnings == ("lead order assumed: the file names no leads",)


@pytest.mark.parametrize("key", ["labels", "columns", "lead_order", "ch_names"])
def test_lead_names_are_found_under_other_usual_keys(tmp_path, key):
    np.savez(tmp_path / "a.npz", signal=microvolts()[::-1], **{key: LEADS[::-1]})
    assert_same(ecgeval.read(tmp_path / "a.npz", rate=500, unit="uV"))


def test_other_variables_beside_the_signal_are_not_taken_for_leads(tmp_path):
    np.savez(tmp_path / "a.npz", signal=microvolts(), I=np.arange(300), labels=["AF", "PVC"])
    assert_same(ecgeval.read(tmp_path / "a.npz", rate=500, unit="uV"))
