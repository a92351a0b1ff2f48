import ecgeval
from ecgeval.baselines.rules.predictor import RulesPredictor
from ecgeval.benchmarks.images.prompts import VERIFY, ask_for_options
from tests.analysis.known_waves import simulated


def says(finding, condition, **options):
    options = {"takes": "signal", **options}
    model = ecgeval.get_chat_model("predictor/baseline/rules", options=options)
    turn = ecgeval.Turn("user", ask_for_options(VERIFY.format(finding), ["yes", "no"]))
    return model.ask(ecgeval.Conversation((turn,), signal=simulated(condition).ecg)).text


def test_an_output_on_its_threshold_is_no_finding():
    # In fibrillation the rules cannot tell, and give exactly 0.5.
    assert says("first degree AV block", "atrial_fibrillation") == "no"
    assert says("first degree AV block", "first_degree_av_block") == "yes"


def test_a_predictors_own_threshold_counts_unless_the_user_gives_one(monkeypatch):
    monkeypatch.setattr(RulesPredictor, "thresholds", {"af": 0.0})
    assert says("atrial fibrillation", "normal") == "yes"
    assert says("atrial fibrillation", "normal", threshold=0.5) == "no"
