import sys

import pytest

from ecgeval import EcgevalError
from ecgeval.models.user.objects import (
    declared_fingerprint,
    declared_trained_on,
    load_object,
    seen_among,
)

MODULE = """
class Model:
    trained_on = "ptbxl"
    def fingerprint(self): return 7
    def __call__(self): raise AssertionError("an object that is ready must not be called")
    def reply(self, conversation): return "yes"

class Needy(Model):
    def __init__(self, weights): pass

ready = Model()
def make(): return Model()
number = 3
"""


@pytest.fixture(autouse=True)
def _in_a_users_folder(tmp_path, monkeypatch):
    (tmp_path / "users_model.py").write_text(MODULE)
    (tmp_path / "users_broken.py").write_text("import a_package_that_is_absent")
    (tmp_path / "users_script.py").write_text("raise SystemExit(0)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("users_model", None)


@pytest.mark.parametrize(
    "reference",
    ["users_model:Model", "users_model:ready", "users_model:make", "./users_model.py:Model"],
)
def test_an_object_a_class_or_a_function_is_found_in_the_current_folder(reference):
    model = load_object(f"python/{reference}", "reply")
    assert model.reply(None) == "yes"
    assert (declared_fingerprint(model), declared_trained_on(model)) == ("7", ("ptbxl",))


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("users_model", "Write python/MODULE:NAME"),
        ("users_modle:Model", "no module 'users_modle'"),
        ("users_model:Modle", "has no 'Modle'"),
        ("users_model:Needy", "no arguments raised TypeError"),
        ("users_model:number", r"no reply\(\) method"),
        ("users_broken:Model", "raised ModuleNotFoundError.*a_package_that_is_absent"),
        ("users_script:Model", "raised SystemExit"),
    ],
)
def test_each_mistake_is_named(reference, message):
    with pytest.raises(EcgevalError, match=message):
        load_object(f"python/{reference}", "reply")


def test_a_dataset_is_seen_however_its_name_is_spelt():
    declared = ["PTB-XL", "MIMIC-IV-ECG", "CODE-15%"]
    kinds = ["ptbxl", "ludb", "mimic_iv_ecg", "code15"]
    assert seen_among(declared, kinds) == ["ptbxl", "mimic_iv_ecg", "code15"]
    assert seen_among(["ptbxl, ludb"], kinds) == ["ptbxl", "ludb"]
