"""Small reasoning exams that tests make themselves."""

import json
import re

import numpy as np

import ecgeval

MORE = "Further findings are required to confirm the diagnosis"
DIAGNOSES = ("first_degree_av_block", "lateral_ischemia", "premature_atrial_complex")
_GROUNDINGS = [
    ("wave_grounding", ["[0.10s - 0.20s]", "[1.10s - 1.30s]", "[2.00s - 2.40s]"], [1]),
    ("measurement_grounding", ["Below 120ms", "[120ms - 200ms]", "Above 200ms"], [2]),
    ("lead_grounding", ["Lead I", "Lead II", "Lead V1", "Lead V5", "Lead V6"], [0, 4]),
]


def _asked(kind, text, options, index):
    answer = [options[i] for i in index] if isinstance(index, list) else options[index]
    return {
        "question": text,
        "options": options,
        "answer": answer,
        "answer_idx": index,
        "question_type": kind,
    }


def make_case(id, groundings=(0, 3), *, label=True, diagnosis=DIAGNOSES[0], ecg=None):
    """A case with one loop for each entry of `groundings`, holding that many such questions."""
    verdict = 0 if label else 1
    loops = []
    for loop, count in enumerate(groundings):
        name = f"case {id} loop {loop}"
        decision = verdict if loop == len(groundings) - 1 else 2
        criteria = ["A wide QRS", "A long PR interval", "A tall T wave"]
        loops.append(
            {
                "criterion_selection": _asked("criterion_selection", f"What, {name}?", criteria, 1),
                "finding_identification": _asked(
                    "finding_identification", f"Is it there, {name}?", ["Yes", "No"], verdict
                ),
                "ecg_grounding": [
                    _asked(kind, f"Show {number}, {name}?", options, index)
                    for number, (kind, options, index) in enumerate((_GROUNDINGS * 2)[:count])
                ],
                "diagnostic_decision": _asked(
                    "diagnostic_decision", f"So, {name}?", ["Yes", "No", MORE], decision
                ),
            }
        )
    opening = _asked("initial_diagnostic_question", f"Is it, case {id}?", ["Yes", "No"], verdict)
    del opening["answer_idx"]
    return {
        "metadata": {
            "id": id,
            "data_source": "clinic",
            "ecg_id": ecg or f"r{id}",
            "target_dx": diagnosis,
            "dx_label": label,
            "path_idx": 0,
        },
        "data": {"initial_diagnostic_question": opening, "reasoning": loops},
    }


def questions_of(case):
    yield case["data"]["initial_diagnostic_question"]
    for loop in case["data"]["reasoning"]:
        yield loop["criterion_selection"]
        yield loop["finding_identification"]
        yield from loop["ecg_grounding"]
        yield loop["diagnostic_decision"]


def right_answer(asked):
    return asked["answer"] if isinstance(asked["answer"], str) else ", ".join(asked["answer"])


def wrong_answer(asked):
    return next(option for option in asked["options"] if option not in asked["answer"])


def answered(case, marks):
    """The case with a `model_response` to each question: right for `+`, wrong for `-`."""
    for asked, mark in zip(questions_of(case), marks.replace(" ", ""), strict=True):
        asked["model_response"] = right_answer(asked) if mark == "+" else wrong_answer(asked)
    return case


def write_lines(path, cases):
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


class Exam:
    """Cases of ten calls each, with recordings in which lead I tells a case's answer."""

    CALLS = 10

    def __init__(self, folder, count=6):
        self.cases = [
            make_case(id, label=id % 2 == 0, diagnosis=DIAGNOSES[id % 3]) for id in range(count)
        ]
        self.file = write_lines(folder / "cases.jsonl", self.cases)
        self.ecgs = folder / "ecgs"
        for case in self.cases:
            self.record(case["metadata"]["ecg_id"], 1 if case["metadata"]["dx_label"] else -1)
        self._asked = {asked["question"]: asked for c in self.cases for asked in questions_of(c)}

    def record(self, name, level):
        signal = np.sin(np.arange(300) / 9) * np.linspace(0.1, 0.3, 12)[:, None] + level
        ecgeval.write_wfdb(ecgeval.Ecg(signal, 100), self.ecgs / f"{name}.hea")

    def asked_in(self, turn):
        return self._asked[re.search(r"Question: (.*?\?)", turn)[1]]

    def answer(self, turn):
        return right_answer(self.asked_in(turn))

    def run(self, model, out, **options):
        return ecgeval.run_reasoning(
            self.file, ecgs=self.ecgs, model=model, out=out, jobs=1, **options
        )

    def command(self, *more):
        return ["reasoning", "run", self.file, "--ecgs", self.ecgs, "--jobs", 1, *more]


class Recorder:
    """A model that answers with `answer(last turn)`, and keeps what it was given."""

    def __init__(self, answer, takes="signal", fingerprint="one"):
        self.answer, self.takes, self.fingerprint = answer, takes, fingerprint
        self.seen = []

    def reply(self, conversation):
        self.seen.append(conversation)
        return self.answer(conversation.turns[-1].text)
