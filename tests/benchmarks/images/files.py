"""Small subsets in the shapes in which ECGBench is published."""

import io
import json

import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from ecgeval.benchmarks.images.page import page
from ecgeval.benchmarks.images.prompts import PUBLISHED_CLOSING
from ecgeval.report.runs import open_runs

EIGHT = """A. SB(sinus bradycardia)
B. NSR(sinus rhythm)
C. AFL(atrial flutter)
D. AF(atrial fibrillation)
E. LAD(left axis deviation)
F. TInv(t wave inversion)
G. RBBB(right bundle branch block), TAb(t wave abnormal)
H. LQT(prolonged qt interval)"""
LISTED = "Pick from: NORM(normal ECG), AF(atrial fibrillation), RBBB(right bundle branch block)."
# Each subset's folder of pictures, question, and the answers that its items take in turn.
SHAPES = {
    "ptb-test": ("ptb-xl", LISTED, ["NORM", "MI;CD", "STTC", "HYP"]),
    "ptb-test-report": ("ptb-xl", "Report.", ["Sinus rhythm. Normal ECG.", "Atrial fibrillation."]),
    "code15-test": ("code15", "Is it NORM or ABNORMAL?", ["NORM", "ABNORMAL", "ST", "AF;RBBB"]),
    "ecgqa-test": (
        "ptb-xl",
        ["Question: Which?\n", "Options: lead I, lead II, none\n", PUBLISHED_CLOSING],
        [["lead II"], ["none"], ["lead I", "lead II"]],
    ),
    "cpsc-test": ("cpsc", LISTED, ["NORM", "AF", "RBBB;PVC"]),
    "csn-test-no-cot": ("csn", f"Which?\n{EIGHT}", ["A. SB(sinus bradycardia)", "D", "G"]),
    "g12-test-no-cot": ("g12", f"Which?\n{EIGHT}", ["B", "H"]),
    "mmmu-ecg": ("mmmu-ecg", "Cause?\nA. Digoxin\nB. Cold\nC. Potassium\nD. Calcium", ["C", "A"]),
    "arena": ("ecg-arena", None, [("Peaked T waves.", "Hyperkalaemia."), ("Slow.", "Athlete.")]),
}


def picture(subset, number):
    """A tiny PNG that tells `Oracle` which item it is."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8), ([*SHAPES].index(subset), number, 0)).save(file, "PNG")
    return file.getvalue()


def answer(subset, number):
    answers = SHAPES[subset][2]
    return answers[number % len(answers)]


def rows(subset, count=4):
    folder, question, _ = SHAPES[subset]
    for number in range(count):
        gold = answer(subset, number)
        turns = [{"from": "human", "value": question}, {"from": "gpt", "value": gold}]
        if subset == "arena":
            turns = [
                {"question": q, "answer": a} for q, a in zip(("See?", "Why?"), gold, strict=True)
            ]
        image = f"{folder}/{subset.replace('-', '')}{number}-0.png"
        yield {"id": f"{subset}-{number}-0", "image": image, "conversations": turns}


def write_json(folder, subset, count=4, change=lambda row: row):
    for number, row in enumerate(rows(subset, count)):
        file = folder / "images" / row["image"]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(picture(subset, number))
    (folder / f"{subset}.json").write_text(json.dumps([change(r) for r in rows(subset, count)]))
    return folder / f"{subset}.json"


def write_parquet(folder, subset, count=4):
    table = [
        row | {"image_path": row["image"], "image": {"bytes": picture(subset, n), "path": None}}
        for n, row in enumerate(rows(subset, count))
    ]
    file = folder / subset / "test-00000-of-00001.parquet"
    file.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.Table.from_pylist(table), file, row_group_size=3)
    return file


def write_lines(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def panels_in_report(folder):
    """For each picture of a run's page, in how many places the viewer can name a lead."""
    (run,) = open_runs([folder])
    list(page([run]))
    return sorted(len(each["panels"]) for each in run.media.pictures.values())


class Oracle:
    """Gives the right answer to the picture that it is shown."""

    takes, fingerprint = "picture", "oracle"

    def __init__(self, template="{}"):
        self.template, self.calls = template, []

    def reply(self, conversation):
        self.calls.append(conversation)
        if conversation.picture is None:
            return "I cannot help."
        subset, number, _ = Image.open(io.BytesIO(conversation.picture)).getpixel((0, 0))
        gold = answer([*SHAPES][subset], number)
        if isinstance(gold, tuple):
            return gold[len(conversation.turns) // 2]
        return self.template.format(gold if isinstance(gold, str) else ", ".join(gold))


class Marker:
    """A judge that gives full marks where the candidate is the reference, and else none."""

    takes, fingerprint = "picture", None

    def __init__(self):
        self.calls = []

    def reply(self, conversation):
        self.calls.append(conversation)
        material = json.loads(conversation.turns[1].text)
        turns = material.get("turns", [material])
        score = 10 * all(turn["candidate"] == turn["reference"] for turn in turns)
        names = ["Diagnosis", "Form", "Rhythm", "Accuracy", "Completeness", "Instruction Adherence"]
        return json.dumps({name: {"Score": score, "Explanation": "x"} for name in names})
