"""What the two parsers make of replies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecgeval.benchmarks.images import finding_names, official, strict
from ecgeval.benchmarks.images.entries import Entry, entry_from
from ecgeval.benchmarks.images.lexicon import classes_for, lexicon
from ecgeval.benchmarks.images.paraphrases import paraphrased
from ecgeval.benchmarks.images.prompts import lettered_options, listed_options
from ecgeval.benchmarks.images.subsets import SUBSETS
from tests.benchmarks.images.files import EIGHT

OPTIONS = lettered_options(f"Which is it?\nOptions:\n{EIGHT}\nGive a letter.")
BIGEMINY = "bigeminal pattern (unknown origin, supraventricular, or ventricular)"


@pytest.mark.parametrize("options", [OPTIONS, ()], ids=["options known", "options unknown"])
@pytest.mark.parametrize(
    ("reply", "right", "officially"),
    [
        ("I read the ECG. Answer: B", "B", "G"),
        ("I read the ECG. B", "B", "G"),
        ("This is RBBB. Answer: D", "D", "B"),
        ("Likely AF. Answer: A", "A", "F"),
        ("Signs of LVH. Answer: C", "C", "H"),
        ("Answer: D) Atrial fibrillation", "D", "A"),
        ("**Answer:** (D) An irregular rhythm", "D", "A"),
        ("Answer: G (RBBB)", "G", "B"),
        ("Answer: Cannot tell", None, "C"),
        *((reply, "B", None) for reply in ("(B)", "B)", "**B**", "b", "B\n", "The answer is B")),
        ("<answer>E</answer>", "E", None),
        ("<think>B. no</think><answer>E</answer>", "E", "B"),
        ("D. is right, not A.", "D", "A"),
        ("A. is unlikely. The correct option is D", "D", "A"),
        ("I cannot interpret this ECG.", None, "G"),
        ("A normal tracing", None, None),
        ("B or C", None, None),
        (EIGHT, None, "A"),
        ("", None, None),
    ],
)
def test_letters(reply, right, officially, options):
    assert strict.read_letter(reply, options, "ABCDEFGH").choice == (right and (right,))
    assert official.read_letter(reply).choice == (officially and (officially,))


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("This shows atrial flutter.", "C"),
        ("AFL", "C"),
        ("The most likely diagnosis is: G. RBBB(right bundle branch block)", "G"),
        ("The most likely diagnosis is: **C. AFL(atrial flutter)**", "C"),
        ("It is irregular, which suggests atrial fibrillation (D).", "D"),
        ("Sinus rhythm.\nH", "H"),
        ("It could be atrial flutter (C).", None),
        ("Not atrial flutter, but atrial fibrillation.", "D"),
        ("B. atrial flutter", None),
        ("A. is unlikely.", None),
    ],
)
def test_an_option_may_be_named_in_words(reply, right):
    assert strict.read_letter(reply, OPTIONS, "ABCDEFGH").choice == (right and (right,))


def labels(subset, reply, gold="AF"):
    entry = Entry(id="1", questions=("",), answers=(gold,))
    choice = strict.read_labels(reply, entry, SUBSETS[subset]).choice
    return None if choice is None else " ".join(choice)


@pytest.mark.parametrize(
    ("subset", "reply", "right"),
    [
        ("cpsc-test", "af(atrial fibrillation); rbbb(right bundle branch block)", "AF RBBB"),
        ("cpsc-test", "ABNORMAL: PVC(Premature ventricular contraction)", "PVC"),
        ("cpsc-test", "AF; no STEMI", "AF"),
        ("cpsc-test", "STD(ST-segment elevated)", "STD"),
        ("cpsc-test", "1st degree A-V block and frequent PVCs", "I-AVB PVC"),
        ("cpsc-test", "Incomplete right bundle branch block", ""),
        ("cpsc-test", "II-AVB", ""),
        ("cpsc-test", "MI(Myocardial infarction)", ""),
        ("cpsc-test", "None of the above.", ""),
        ("cpsc-test", "Normal", "NORM"),
        ("cpsc-test", "The ECG appears to be normal.", "NORM"),
        ("cpsc-test", "The axis is normal. There is AFib, without LBBB or RBBB.", "AF"),
        ("cpsc-test", "- AF: absent\n- LBBB: present\n- PVC: not seen", "LBBB"),
        ("cpsc-test", "Could be PAC or PVC.\n**Answer:** PVC", "PVC"),
        ("cpsc-test", "Sinus rhythm. RBBB with secondary ST changes.", "RBBB"),
        ("cpsc-test", "Atrial fibrillation.\nThere are also PVCs.", "AF PVC"),
        ("cpsc-test", "AF; STD\n\nWide beats can mimic PVC here.", "AF STD"),
        ("cpsc-test", "AF; MI; PVC", "AF PVC"),
        ("cpsc-test", "AFib with rapid ventricular response\nPVCs", "AF PVC"),
        ("ptb-test", "Abnormal ECG. Findings: old inferior MI and LVH.", "MI HYP"),
        ("cpsc-test", "Answer: B", None),
        ("cpsc-test", "I cannot read pictures.", None),
        ("ptb-test", "NORM (no STEMI, no ICD)", "NORM"),
        ("ptb-test", "Inferior STEMI with LBBB", "MI CD"),
        ("ptb-test", "ST/T change; hypertrophy", "STTC HYP"),
        ("code15-test", "Answer: ST; 1dAVb", "1dAVb ST"),
        ("code15-test", "RBBB with ST depression; the ST-T segment is odd", "RBBB"),
        ("code15-test", "Sinus tachycardia", "ST"),
        ("code15-test", "Sinus bradycardia is a slow rate. Sinus tachycardia is a fast one.", None),
        ("ptb-test", "Which of these apply? NORM, MI, STTC, CD, HYP.", None),
        *(
            ("code15-test", f"Sinus bradycardia{remark}", "SB")
            for remark in (
                " with ST↓ in V5",
                " with elevated ST.",
                ". ST: isoelectric.",
                ", ST wave changes",
            )
        ),
        *(
            ("code15-test", reply, "RBBB ST")
            for reply in ("ST with RBBB", "ST and RBBB", "ST/RBBB", "ST: yes\nRBBB: yes\nAF: no")
        ),
        ("ptb-test", '{"NORM": 0, "MI": 1, "STTC": 0}', "MI"),
        ("ptb-test", "- NORM: 5%\n- MI: 90%\n- CD: 0.1", "MI"),
        ("ptb-test", "- MI: no Q waves.\n- HYP: voltage criteria not met.\n- CD: wide QRS.", "CD"),
        ("ptb-test", "Diagnosis: CD\n\nReasons:\n- MI: Q waves are small.\n- CD: wide QRS.", "CD"),
        ("cpsc-test", "- AF: no P waves.\n- STE: no elevation is seen.", "AF"),
        ("cpsc-test", "AF: no ST changes.", "AF"),
        ("cpsc-test", "Atrial fibrillation. There are PVCs. ST depression.", "AF PVC STD"),
        ("cpsc-test", "Answer: AF\nAnswer: PVC", None),
        *(
            ("ptb-test", reply, "MI")
            for reply in (
                "NORM: no; MI: yes; CD: no",
                "NORM: No, MI: Yes, CD: No",
                "STTC (No); MI (Yes)",
                "NORM=0; MI=1",
                "- MI: likely\n- HYP: less likely",
                "NORM: The ECG is not normal.\nMI: Q waves are present.",
                "The diagnosis is MI. Differential: HYP, CD.",
                "It is MI, as opposed to NORM.",
                "A normal ECG would have no Q waves. This one shows an infarct.",
                "Compared to a normal ECG, there is an old infarct.",
                "Old infarct. The waves are tall, which may indicate hypertrophy.",
                "Old infarct. No signs of acute ischemia, major LBBB or marked hypertrophy.",
                "No ischemia, there is an infarct, old or new.",
            )
        ),
        ("ptb-test", "Choose from NORM, MI, STTC, CD, HYP", None),
        ("cpsc-test", "PVCs: 10%", "PVC"),
        ("ptb-test", "NORM: no sign of disease", "NORM"),
        ("ptb-test", "Normal ECG except for right bundle branch block", "CD"),
        ("ptb-test", "No ST elevation, LVH is present.", "HYP"),
        ("ptb-test", "CD. No MI, STTC or HYP is present.", "CD"),
        ("ptb-test", "The ECG is within normal limits.", "NORM"),
        ("ptb-test", "LVH. The axis is within normal limits.", "HYP"),
        ("cpsc-test", "Normal sinus rhythm with no abnormalities.", "NORM"),
        ("cpsc-test", "RBBB.\nT waves: no abnormalities.", "RBBB"),
        ("cpsc-test", "ST segment elevation and depression", "STD STE"),
        ("cpsc-test", "Premature atrial and ventricular contractions", "PAC PVC"),
        ("cpsc-test", "A-fib. The ST segment is depressed.", "AF STD"),
    ],
)
def test_labels(subset, reply, right):
    assert labels(subset, reply) == right


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("NORM, the ST segment is flat", "NORM"),
        ("ABNORMAL. There is ST elevation and AF.", "ABNORMAL"),
        ("NORMAL, not ABNORMAL", "NORM"),
        ("abnormal", "ABNORMAL"),
        ("Sinus rhythm.\nThe QRS is wide, so I would call it ABNORMAL.", "ABNORMAL"),
        ("The PR interval is normal, but this ECG is abnormal.", "ABNORMAL"),
        ("The ECG is abnormal because of a wide QRS.", "ABNORMAL"),
        ("This ECG is not normal.", "ABNORMAL"),
        ("Not normal", "ABNORMAL"),
        ("The ECG appears to be within normal limits.", "NORM"),
        ("Normal or abnormal", None),
        ("Sinus bradycardia", None),
    ],
)
def test_the_binary_half_of_code15_takes_only_a_verdict(reply, right):
    assert labels("code15-test", reply, gold="NORM") == right


DISCLAIMERS = (
    "The final answer is based on a single image.",
    "This response is not a diagnosis.",
    "My answer is limited by the picture, which may be abnormal in quality.",
    "The final answer is based on the signs of atrial fibrillation that could be checked.",
)


@given(
    st.sampled_from(["Answer: {}", "**Answer:** $CLASS({})", "The answer is {}.", "Answer:\n- {}"]),
    st.sampled_from(["", "Sinus tachycardia is common.\n"]),
    st.sampled_from(["", "\nThe pace also suggests sinus bradycardia.", "\n\nConclusion: AF"]),
    st.sampled_from(["", *DISCLAIMERS]),
)
def test_an_explicit_answer_decides_whatever_surrounds_it(frame, before, after, disclaimer):
    reply = f"{before}{frame}{after}\n{disclaimer}"
    assert labels("code15-test", reply.format("1dAVb; LBBB")) == "1dAVb LBBB"
    assert labels("code15-test", reply.format("normal"), gold="NORM") == "NORM"


@pytest.mark.parametrize("disclaimer", DISCLAIMERS)
@pytest.mark.parametrize(
    "verdict", ["ABNORMAL", "- abnormal", "-abnormal**", "Wide QRS. Thus, the ECG is abnormal."]
)
def test_a_disclaimer_changes_no_verdict(verdict, disclaimer):
    assert labels("code15-test", f"{verdict}\n{disclaimer}", gold="NORM") == "ABNORMAL"


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("RBBB without pauses, ectopy, atrial fibrillation.", "RBBB"),
        ("RBBB, with no signs of ischemia, marked ST depression, frequent PVCs.", "RBBB"),
        ("Irregular without P waves, wavy baseline, suggesting atrial fibrillation.", "AF"),
        ("The QRS is wide, as in LBBB or RBBB. In conclusion, this is RBBB with PVCs.", "RBBB PVC"),
        ("Answer: I cannot tell.\nAtrial fibrillation has no P waves.", None),
        ("Answer: RBBB, with frequent PVCs\nAF would be irregular.", "RBBB PVC"),
        ("Answer: None\nAtrial fibrillation has no P waves.", ""),
        ("Answer: RBBB, as V1 has an rSR', and the early beats suggest PVCs.", "RBBB"),
        ("It is irregular, with AF. So the wide QRS shows RBBB.", "AF RBBB"),
        ("Answer:\nAF\nPVC\n\nLBBB would be wider.", "AF PVC"),
    ],
)
def test_the_reach_of_a_denial_and_of_an_answer(reply, right):
    assert labels("cpsc-test", reply) == right


@given(st.sampled_from(["ptb-test", "cpsc-test"]), st.data())
def test_any_list_of_codes_or_names_is_read_in_any_case(name, data):
    classes = SUBSETS[name].classes
    codes = data.draw(st.lists(st.sampled_from([*classes]), min_size=1, unique=True))
    said = [data.draw(st.sampled_from([code, lexicon()[classes[code]][0]])) for code in codes]
    reply = data.draw(st.sampled_from(["; ", ", ", ";", "\n", " and "])).join(said)
    reply = data.draw(st.sampled_from([str, str.lower, str.upper]))(reply)
    assert set(labels(name, reply).split()) == set(codes)


SEEN = (
    "The rhythm is regular, and each complex follows a P wave at a steady distance. Lead V1 ends "
    "in a second R wave, and so the tracing shows a right bundle branch block."
)


@pytest.mark.parametrize(
    ("reply", "choice", "rule"),
    [
        (SEEN, ("RBBB",), "named"),
        (f"{SEEN}\nConfidence: high", ("RBBB",), "named"),
        (f"{SEEN} LBBB would show a notched R wave in V6.", ("RBBB",), "named"),
        (f"{SEEN} The rate is also low enough for", None, "unfinished"),
        (f"{SEEN} There is also sinus bradycardia, AF", None, "unfinished"),
        (f"{SEEN} AF is typically irregular.", None, "in general"),
        (f"{SEEN} Wide complexes are often due to LBBB.", None, "in general"),
        (f"{SEEN} RBBB is typically harmless.", ("RBBB",), "named"),
        (f"Answer: RBBB\n\n{SEEN} AF is typically irregular, and the", ("RBBB",), "marked"),
    ],
)
def test_prose_counts_only_if_it_is_finished_and_about_this_ecg(reply, choice, rule):
    entry = Entry(id="1", questions=("",), answers=("RBBB",))
    found = strict.read_labels(reply, entry, SUBSETS["code15-test"])
    assert (found.choice, found.rule) == (choice, rule)


def test_a_users_own_labels_stay_apart():
    classes = classes_for(["MI", "IMI", "block", "odd, block (2)", "anterolateral MI"])
    assert finding_names.read_labels("Anterolateral MI.", classes).choice == ("anterolateral MI",)
    assert finding_names.read_labels("Inferior infarction", classes).choice == ("IMI",)
    assert finding_names.read_labels("Answer: Odd, block (2)", classes).choice == (
        "odd, block (2)",
    )


@pytest.mark.parametrize(
    ("options", "reply", "right"),
    [
        ("no, not sure, yes", "not sure", ["not sure"]),
        ("no, yes", "I cannot tell", None),
        ("no, yes", "Yes, this is a normal ECG", ["yes"]),
        ("no, yes", "A", None),
        ("no, not sure, yes", "I'm not sure.", ["not sure"]),
        ("flutter, low voltage, none", "Both.", ["flutter", "low voltage"]),
        ("flutter, low voltage, none", "Neither is present.", ["none"]),
        ("no, yes", "Both", None),
        ("lead V1, lead V2, none", "V1 and V2, none elsewhere", ["lead V1", "lead V2"]),
        ("lead I, lead II, none", "lead II", ["lead II"]),
        ("lead I, lead II, none", "lead II or none", None),
        ("lead I, lead II, none, None", "None.", ["none"]),
        (
            "lead I, lead V1, lead V2, lead V3, none",
            "I and V1-V2",
            ["lead I", "lead V1", "lead V2"],
        ),
        ("lead I, lead II, lead III", "lead III", ["lead III"]),
        (
            "extrasystoles, ventricular extrasystoles",
            "Ventricular extrasystoles",
            ["ventricular extrasystoles"],
        ),
        ("complete lbbb, incomplete lbbb", "incomplete lbbb", ["incomplete lbbb"]),
        (f"sinus rhythm, {BIGEMINY}", f"{BIGEMINY}, sinus rhythm", ["sinus rhythm", BIGEMINY]),
    ],
)
def test_listed_options(options, reply, right):
    choice = strict.read_options(reply, listed_options(f"Question: ?\nOptions: {options}\n")).choice
    assert (choice and sorted(choice)) == (right and sorted(right))


@pytest.mark.parametrize(
    ("report", "findings"),
    [
        ("Sinus rhythm. Normal ECG.", "sinus_rhythm norm"),
        ("Old inferior infarct. No ST elevation.", "inferior_myocardial_infarction mi"),
        ("Atrial fibrillation, left axis deviation, normal QRS.", "af left_axis_deviation"),
        ("Anterolateral ischemia.", "anterior_ischemia lateral_ischemia"),
        ("No inferolateral infarct.", ""),
        ("Non-ST elevation myocardial infarction", "mi"),
        (
            "Right and left ventricular hypertrophy",
            "right_ventricular_hypertrophy left_ventricular_hypertrophy",
        ),
        ("Keep pace with the tab; it is a list.", ""),
    ],
)
def test_findings_of_a_report(report, findings):
    assert finding_names.findings_in(report) == set(findings.split())


@pytest.mark.parametrize(
    ("image", "record"),
    [
        ("ptb-xl/02355_hr-0.png", "02355_hr"),
        ("code15/1109348-0.png", "1109348"),
        ("cpsc/A6504-0_0.png", "A6504"),
        ("mine/ecg-001.png", "ecg-001"),
        ("mine/ecg-1.png", "ecg-1"),
        ("mine/2024-01-05.png", "2024-01-05"),
    ],
)
def test_pictures_with_hyphens_in_their_names_are_not_all_one_patient(image, record):
    turns = [{"value": "?"}, {"value": "A"}]
    assert entry_from({"id": 1, "image": image, "conversations": turns}).patient == record


@pytest.mark.parametrize("loop", ["a", "no a-b-c-d-e-f, ", "MI: 0, "])
def test_a_model_stuck_in_a_loop_is_read_without_hanging(loop):
    assert paraphrased(f"A-fib. {loop * (20_000 // len(loop))}").startswith("A-fib. ")
