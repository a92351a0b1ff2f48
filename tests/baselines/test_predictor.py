import ecgeval
from ecgeval.baselines.rules.predictor import RulesPredictor
from ecgeval.benchmarks.images.prompts import VERIFY, ask_for_options
from tests.analysis.known_waves import simulated


class LeftBlock:
    labels = ("CLBBB", "IVCD", "WPW")

    def predict(self, ecgs):
        return [[0.9, 0.6, 0.1]] * len(ecgs)


class WithOwnHeading:
    labels = ("CLBBB", "CD", "WPW")

    def predict(self, ecgs):
        return [[0.9, 0.1, 0.8]] * len(ecgs)


def says(finding, condition, predictor="baseline/rules", **options):
    options = {"takes": "signal", **options}
    model = ecgeval.get_chat_model(f"predictor/{predictor}", options=options)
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


def test_outputs_that_share_a_finding_do_not_stand_for_one_another():
    def answers(predictor, *findings):
        return [says(each, "normal", f"python/{__name__}:{predictor}") for each in findings]

    assert answers("LeftBlock", "conduction disturbance", "IVCD", "WPW") == ["yes", "yes", "no"]
    assert answers("WithOwnHeading", "conduction disturbance", "WPW") == ["no", "yes"]
