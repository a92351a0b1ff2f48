import numpy as np
import pytest

from ecgeval import EcgevalError, open_dataset
from tests.datasets.made import make_code15, make_ptbxl
from tests.ecg.made import LEADS, assert_same, microvolts, save_wfdb


def ids(dataset):
    return [record.id for record in dataset]


@pytest.fixture
def ptbxl(tmp_path):
    return open_dataset(make_ptbxl(tmp_path))


def test_the_table_and_labels_line_up_with_the_records(ptbxl):
    assert list(ptbxl.table) == ["id", "patient_id", "age", "sex", "site", "fold", "report"]
    assert repr([ptbxl.find(record.id) for record in ptbxl]) == repr(list(ptbxl))
    for name in ptbxl.label_names:
        assert ptbxl.label(name).to_dict() == {record.id: record.labels[name] for record in ptbxl}
    with pytest.raises(EcgevalError, match=r"Did you mean 'af'.*cd_core"):
        ptbxl.label("afb")


def test_folds_and_subsets(ptbxl):
    assert open_dataset(ptbxl) is ptbxl
    assert ids(open_dataset(ptbxl, folds=[10])) == ["00040_hr"]
    assert ids(ptbxl.subset(["40", "00001_hr"])) == ["00001_hr", "00040_hr"]
    assert ptbxl.subset(["40"]).find(40).fold == 10
    assert ptbxl.subset([]).label("af").empty
    with pytest.raises(EcgevalError, match=r"no record in fold 9\. Choose from: 3, 10"):
        open_dataset(ptbxl, folds=[3, 9])
    with pytest.raises(EcgevalError, match="has no record 3"):
        ptbxl.subset([3])


def test_samples_are_seeded_ordered_and_nested(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.npy").touch()
    dataset = open_dataset(tmp_path)
    assert ids(dataset) == [str(number) for number in range(30)]
    small = ids(dataset.sample(5, 1))
    assert small == sorted(small, key=int) == ids(dataset.sample(5, 1)) != ids(dataset.sample(5, 2))
    assert set(small) < set(ids(dataset.sample(10, 1)))
    assert dataset.find(3).patient == "3"
    with pytest.raises(EcgevalError, match="has no folds"):
        open_dataset(dataset, folds=[1])


def test_a_folder_lists_each_recording_once_and_nothing_else(tmp_path, caplog):
    save_wfdb(tmp_path / "a", mat=True)
    np.savetxt(tmp_path / "b.txt", microvolts().T, header=" ".join(LEADS))
    for junk in (".hidden.npy", "~$b.xlsx", "LICENSE.txt", "picture.png", "__MACOSX/c.npy"):
        (tmp_path / junk).parent.mkdir(exist_ok=True)
        (tmp_path / junk).write_text("x")
    (tmp_path / "diagnoses.csv").write_text("record,age\na,50\nb,60\n")
    (tmp_path / "list.csv").write_text("path,labels\na,af\n")
    (tmp_path / "circle").symlink_to(tmp_path)
    dataset = open_dataset(tmp_path, rate=500, unit="uV")
    assert ids(dataset) == ["a", "b"]
    for record in dataset:
        assert_same(record.read())
    assert "list.csv is a manifest" in caplog.text
    assert "left out: diagnoses.csv" in caplog.text


def test_records_that_share_a_name_get_different_ids(tmp_path):
    for name in ("x/1.npy", "y/1.npy", "y/1.npz", "y/2.npy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert ids(open_dataset(tmp_path)) == ["x/1", "1.npy", "1.npz", "2"]


def test_two_copies_of_code15_get_different_ids(tmp_path):
    roots = [make_code15(tmp_path / name) for name in "ab"]
    assert ids(open_dataset(roots)) == ["a/5", "a/7", "b/5", "b/7"]


def test_several_paths_keep_their_order_and_a_repeat_counts_once(tmp_path, monkeypatch):
    for name in "abc":
        save_wfdb(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    dataset = open_dataset(["c.hea", "c.dat", "a", "."])
    monkeypatch.chdir("/")
    assert (ids(dataset), dataset.listed) == (["c", "a", "b"], 3)
    assert_same(dataset.find("c").read())


@pytest.mark.parametrize(
    ("name", "message"), [("nowhere", "does not exist"), (".", "holds no ECG")]
)
def test_no_data_is_refused(tmp_path, name, message):
    with pytest.raises(EcgevalError, match=message):
        open_dataset(tmp_path / name)
