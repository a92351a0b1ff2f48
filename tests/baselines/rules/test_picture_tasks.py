import pytest

import ecgeval
from ecgeval.benchmarks.images.prompts import ask_for_labels

QUESTION = ask_for_labels(
    ["AF (atrial fibrillation)", "RBBB (complete right bundle branch block)", "NORM (normal ECG)"]
)


def reply(model, condition, seed=0):
    ecg = ecgeval.simulate_ecg(condition, seed=seed).ecg
    conversation = ecgeval.Conversation((ecgeval.Turn("user", QUESTION),), signal=ecg)
    return model.ask(conversation).text


@pytest.mark.parametrize(
    ("condition", "codes"),
    [
        ("normal", ["NORM"]),
        ("first_degree_av_block", ["none"]),
        ("atrial_fibrillation+complete_right_bundle_branch_block", ["AF", "RBBB"]),
    ],
)
def test_it_gives_every_label_that_applies_or_none(condition, codes):
    labels = reply(ecgeval.get_chat_model("baseline/rules"), condition).split("; ")
    assert [label.split()[0] for label in labels] == codes


def test_the_guesser_gives_several_labels_too():
    model = ecgeval.get_chat_model("baseline/random", options={"takes": "signal"})
    assert {reply(model, "normal", seed).count("(") for seed in range(20)} == {1, 2, 3}
