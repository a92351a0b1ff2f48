"""Small datasets in the public ones' layouts."""

import h5py
import numpy as np

from tests.ecg.made import LEADS, microvolts, save_wfdb


def make_ptbxl(root):
    """Record 1 at both rates, 2 at the low one, 3 half downloaded, 40 at the high one."""
    rows = {
        1: "15709.0,56.0,1,0.0,normal,\"{'NORM': 100.0, 'SR': 0.0}\",3",
        2: "15709.0,300.0,0,,,\"{'AFIB': 0.0, 'IRBBB': 50.0}\",3",
        3: "20.0,30.0,0,1.0,normal,\"{'NORM': 100.0}\",9",
        40: "21.0,60.0,0,2.0,über,\"{'ALMI': 15.0, 'CRBBB': 100.0}\",10",
    }
    low, high = "records100/00000/{:05}_lr".format, "records500/00000/{:05}_hr".format
    for stem in (low(1), high(1), low(2), high(3), high(40)):
        save_wfdb(root / stem)
    (root / f"{high(3)}.dat").unlink()
    lines = [f"{id},{row},{low(id)},{high(id)}" for id, row in rows.items()]
    header = "ecg_id,patient_id,age,sex,site,report,scp_codes,strat_fold,filename_lr,filename_hr"
    (root / "ptbxl_database.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
    return root


def make_mimic(root):
    """Three studies listed, of which the first two are present."""
    studies = {40000001: 10000032, 40000002: 10000032, 40000003: 19999999}
    paths = {id: f"files/p{str(who)[:4]}/p{who}/s{id}/{id}" for id, who in studies.items()}
    order = [0, 1, 2, 3, 5, 4, *range(6, 12)]
    for path in list(paths.values())[:2]:
        save_wfdb(root / path, microvolts()[order], leads=[LEADS[n] for n in order])
    lines = [f"{who},{id},{paths[id]}\n" for id, who in studies.items()]
    (root / "record_list.csv").write_text("subject_id,study_id,path\n" + "".join(lines))
    (root / "machine_measurements.csv").write_text(
        "study_id,report_0,report_1,report_2\n40000003,Paced,,\n40000002,Sinus rhythm,,Normal ECG\n"
    )
    return root


def make_code15(root):
    """Exams 7 and 5 in part 0, with the filler row; exam 9 in a part that is absent."""
    root.mkdir(exist_ok=True)
    (root / "exams.csv").write_text(
        "exam_id,age,is_male,1dAVb,RBBB,LBBB,SB,ST,AF,patient_id,normal_ecg,trace_file\n"
        "5,40,True,False,True,False,False,False,False,100,False,exams_part0.hdf5\n"
        "9,50,True,False,False,False,False,False,False,101,True,exams_part1.hdf5\n"
        "7,60,False,False,False,False,False,False,,102,False,exams_part0.hdf5\n"
    )
    tracings = np.zeros((3, 4096, 12), np.float32)
    tracings[0, 648:948], tracings[1, 48:348] = (microvolts(seed=n).T / 1000 for n in (7, 5))
    with h5py.File(root / "exams_part0.hdf5", "w") as file:
        file.update(tracings=tracings, exam_id=[7, 5, 0])
    return root


def save_challenge(stem, diagnoses):
    return save_wfdb(stem, mat=True, comments=["Age: NaN", "Sex: Female", f"Dx: {diagnoses}"])
