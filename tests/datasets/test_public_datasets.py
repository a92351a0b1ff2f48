import ast
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import wfdb

import ecgeval
from ecgeval import EcgevalError, open_dataset
from ecgeval.datasets.vocabulary import VOCABULARY
from ecgeval.support.errors import RecordError
from tests.datasets.made import make_code15, make_mimic, make_ptbxl, save_challenge
from tests.ecg.made import LEADS, assert_same, microvolts, save_wfdb
from training.annotations import AnnotatedWave, annotations


@pytest.fixture(scope="module")
def real_ptbxl(test_data):
    return open_dataset(test_data / "ptbxl")


def test_ptbxl_gives_the_best_file_of_each_record_that_is_present(tmp_path):
    dataset = open_dataset(make_ptbxl(tmp_path))
    assert (dataset.kind, dataset.listed) == ("ptbxl", 4)
    assert [(r.id, r.rate) for r in dataset] == [
        ("00001_hr", 500),
        ("00002_lr", 100),
        ("00040_hr", 500),
    ]
    second = dataset.find(2)
    assert (second.patient_id, second.age, second.sex, second.fold) == ("15709", 90, "male", 3)
    assert (second.site, second.report, second.codes) == (None, None, ("AFIB", "IRBBB"))
    assert [second.labels[name] for name in ("af", "cd", "cd_core")] == [True, True, False]
    assert "left_axis_deviation" not in second.labels


@pytest.mark.parametrize("id", [40, "40", "00040", "00040_hr", "00040_lr"])
def test_a_ptbxl_record_is_found_by_any_of_its_names(tmp_path, id):
    record = pickle.loads(pickle.dumps(open_dataset(make_ptbxl(tmp_path)).find(id)))
    assert record.read().id == record.id == "00040_hr"


@pytest.mark.parametrize("part", ["records100", "records100/00000/00001_lr"])
def test_a_part_of_ptbxl_keeps_its_patients_and_labels(tmp_path, part):
    record = open_dataset(make_ptbxl(tmp_path) / part).find(1)
    assert (record.id, record.source, record.patient_id, record.fold) == (
        "00001_lr",
        "ptbxl",
        "15709",
        3,
    )
    assert record.labels["norm"]


def test_a_ptbxl_file_away_from_its_table_is_still_known(tmp_path):
    record = open_dataset(save_wfdb(tmp_path / "00040_hr")).find(40)
    assert (record.source, record.patient_id, record.labels) == ("ptbxl", None, {})


@pytest.mark.parametrize("given", [".", "physionet/ptb-xl/ptbxl_database.csv"])
def test_a_root_is_found_from_above_or_by_its_table(tmp_path, given):
    make_ptbxl(tmp_path / "physionet/ptb-xl")
    dataset = open_dataset(tmp_path / given)
    assert (dataset.kind, len(dataset)) == ("ptbxl", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_that_went_through_a_spreadsheet(tmp_path, encoding):
    path = make_ptbxl(tmp_path) / "ptbxl_database.csv"
    before = list(open_dataset(tmp_path))
    pd.read_csv(path).to_csv(path, sep=";", index=False, encoding=encoding, lineterminator="\r\n")
    assert list(open_dataset(tmp_path)) == before


def test_a_table_with_no_signals_or_a_damaged_one_is_refused(tmp_path):
    text = (make_ptbxl(tmp_path / "whole") / "ptbxl_database.csv").read_text("utf-8")
    table = tmp_path / "bare" / "ptbxl_database.csv"
    table.parent.mkdir()
    for content, message in [
        (text, "lists 4 records, but none"),
        (text[:-70], "is damaged"),
        (text.replace("strat_fold", "x"), "no column strat_fold"),
    ]:
        table.write_text(content, "utf-8")
        with pytest.raises(EcgevalError, match=message):
            open_dataset(table.parent)


def test_mimic(tmp_path):
    dataset = open_dataset(make_mimic(tmp_path))
    assert (dataset.kind, len(dataset), dataset.listed) == ("mimic_iv_ecg", 2, 3)
    assert [record.report for record in dataset] == [None, "Sinus rhythm; Normal ECG"]
    assert dataset.find(40000003) is None
    assert dataset.label("af").isna().all()
    assert_same(dataset.find("40000002").read())
    for part in (dataset, open_dataset(tmp_path / "files")):
        assert part.find("40000002").patient_id == "10000032"
    (tmp_path / "machine_measurements.csv").unlink()
    assert open_dataset(tmp_path).find("40000002").report is None


def test_code15_finds_each_exam_by_id_and_drops_the_padding(tmp_path):
    dataset = open_dataset(make_code15(tmp_path))
    assert (dataset.kind, dataset.listed) == ("code15", 3)
    assert [(r.id, r.patient_id, r.sex) for r in dataset] == [
        ("5", "100", "male"),
        ("7", "102", "female"),
    ]
    for record in dataset:
        assert record.read().rate == 400
        np.testing.assert_allclose(record.read().signal, microvolts(seed=int(record.id)) / 2000)
    assert dataset.label("cd_core").tolist() == [True, False]
    assert dataset.label("af").tolist() == [False, pd.NA]
    assert dataset.label("mi").isna().all()
    assert "cd_core" in dataset.caveats("cd")[0]


def test_a_damaged_part_of_code15_is_named_and_the_others_go_on(tmp_path):
    (make_code15(tmp_path) / "exams_part1.hdf5").write_bytes(b"\x89HDF")
    info = ecgeval.data_info(tmp_path)
    assert (info.present, [failure.id for failure in info.failures]) == (2, ["exams_part1.hdf5"])


@pytest.mark.parametrize(
    ("name", "diagnoses", "kind", "expected"),
    [
        ("JS00001", "164889003,59118001", "chapman", {"af": True, "cd_core": True, "paced": None}),
        ("JS10647", "164890007", "ningbo", {"af": None, "flutter": True, "cd": False}),
        ("E00001", "426783006", "georgia", {"norm": True, "sinus_rhythm": True}),
        ("E00002", "426783006,164873001", "georgia", {"norm": False, "hyp": True}),
        ("E00003", "233917008", "georgia", {"cd": True, "first_degree_av_block": None}),
        ("E00004", "", "georgia", {"af": None}),
        ("A0001", "RBBB,STD", "cpsc2018", {"cd_core": True, "st_depression": True, "mi": None}),
        ("A0002", "59118001,429622005", "cpsc2018", {"cd_core": True, "norm": False, "mi": None}),
        ("mine", "164889003", "folder", {"af": True, "mi": False}),
        ("mine", "Unknown", "folder", {"af": None}),
    ],
)
def test_labels_in_challenge_headers(tmp_path, name, diagnoses, kind, expected):
    save_challenge(tmp_path / name, diagnoses)
    dataset = open_dataset(tmp_path)
    (record,) = dataset
    assert (dataset.kind, record.age, record.sex) == (kind, None, "female")
    assert {label: record.labels.get(label) for label in expected} == expected


def test_chapman_with_ningbo_keeps_each_cohorts_own_meaning(tmp_path):
    save_challenge(tmp_path / "01/JS00001", "164890007")
    save_challenge(tmp_path / "20/JS20000", "164890007")
    dataset = open_dataset(tmp_path)
    assert (dataset.kind, dataset.kinds) == ("chapman", ("chapman", "ningbo"))
    assert dataset.label("af").tolist() == [False, pd.NA]


def test_ludb(tmp_path):
    comments = [
        "<age>: >89",
        "<sex>: M",
        "<diagnoses>:",
        "Rhythm: Atrial fibrillation.",
        "III degree AV-block.",
    ]
    save_wfdb(tmp_path / "data/1", comments=comments)
    (tmp_path / "RECORDS").write_text("data/1\ndata/2\n")
    for lead in ("i", "other"):
        samples = np.array([10, 20, 30, 2000, 2050, 2100, 2200])
        wfdb.wrann("1", lead, samples, list("(p)N)(t"), fs=500, write_dir=str(tmp_path / "data"))
    for lead in LEADS[1:]:
        (tmp_path / f"data/1.{lead.lower()}").symlink_to(tmp_path / "data/1.other")
    dataset = open_dataset(tmp_path)
    (record,) = dataset
    assert (dataset.kind, dataset.listed, record.age) == ("ludb", 2, 90)
    assert [name for name, holds in record.labels.items() if holds] == [
        "af",
        "cd",
        "third_degree_av_block",
    ]
    assert annotations(record)["aVF"] == [
        AnnotatedWave("P", 0.02, 0.04, 0.06),
        AnnotatedWave("QRS", None, 4.0, 4.1),
        AnnotatedWave("T", 4.2, 4.4, None),
    ]
    (tmp_path / "data/1.i").write_bytes((tmp_path / "data/1.i").read_bytes()[:-4])
    with pytest.raises(RecordError, match=r"1\.i: the annotations are truncated"):
        annotations(record)


def test_real_ludb_peaks_are_wfdbs(test_data):
    for record in open_dataset(test_data / "ludb").sample(4):
        for lead, waves in annotations(record).items():
            marks = wfdb.rdann(str(record.path.with_suffix("")), lead.lower())
            peaks = [n for n, mark in zip(marks.sample, marks.symbol, strict=True) if mark in "pNt"]
            assert [round(wave.peak * 500) for wave in waves] == peaks


def test_real_ptbxl_superclasses_are_those_of_its_own_table(test_data, real_ptbxl):
    classes = pd.read_csv(test_data / "ptbxl/scp_statements.csv", index_col=0)["diagnostic_class"]
    for label in ("norm", "mi", "sttc", "cd", "hyp"):
        assert set(VOCABULARY[label].scp.split()) == set(classes.index[classes == label.upper()])
    assert {code for label in VOCABULARY.values() for code in label.scp.split()} <= set(
        classes.index
    )
    codes = pd.read_csv(test_data / "ptbxl/ptbxl_database.csv", index_col=0)["scp_codes"]
    af = real_ptbxl.label("af")
    assert af.tolist() == ["AFIB" in ast.literal_eval(codes[int(id[:5])]) for id in af.index]


def test_real_ptbxl_labels_agree_with_every_published_case(test_data, real_ptbxl):
    lines = (test_data / "reasoning/ptbxl.jsonl").read_text().splitlines()
    records = {int(record.id[:5]): record for record in real_ptbxl}
    cases = [json.loads(line)["metadata"] for line in lines]
    present = [
        (case, records[int(case["ecg_id"])]) for case in cases if int(case["ecg_id"]) in records
    ]
    assert len(present) == 2363
    assert all(record.labels[case["target_dx"]] == case["dx_label"] for case, record in present)


@pytest.mark.parametrize(
    ("name", "cohort"),
    [
        ("E00001", "Georgia"),
        ("JS00001", "Chapman_Shaoxing"),
        ("JS20000", "Ningbo"),
        ("Q0001", "CPSC_Extra"),
    ],
)
def test_a_label_is_unknown_just_where_the_cohort_never_uses_its_codes(
    test_data, tmp_path, name, cohort
):
    table = pd.concat(map(pd.read_csv, (test_data / "snomed").glob("*.csv")))
    used = set(table.loc[table[cohort] > 0, "SNOMEDCTCode"].astype(str))
    expected = {label.name for label in VOCABULARY.values() if used & set(label.snomed.split())}
    assert set(open_dataset(save_challenge(tmp_path / name, "1")).label_names) == expected
