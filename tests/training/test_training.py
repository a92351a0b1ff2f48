import numpy as np
import pytest
import torch

from ecgeval.analysis.waves.delineate import delineate
from ecgeval.analysis.waves.model import run_network
from ecgeval.analysis.waves.preparation import RATE, lead_numbers, network_input
from ecgeval.analysis.waves.types import Wave
from ecgeval.analysis.waves.windows import windows
from ecgeval.datasets.open import open_dataset
from ecgeval.datasets.record import Record
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.simulate.simulate import simulate_ecg
from training import recipe, sources
from training.augment import Phases, view
from training.example import QRS, P, T
from training.export import export
from training.fit import fit
from training.labels import labelled
from training.network import Network
from training.rhythms import RHYTHMS, other_rhythms
from training.split import PTBXL_TRAIN_FOLDS, ludb_part

SHAPES = {"P": (0.3, 0.4, 0.2), "QRS": (0.48, 0.58, 2), "T": (0.7, 0.9, 0.5)}


@pytest.fixture
def marks():
    return [Wave(kind, at + a, at + b) for at in range(10) for kind, (a, b, _) in SHAPES.items()]


@pytest.fixture
def blocks(marks):
    """Square waves, so that the signal itself shows whether the labels are in their place."""
    time = np.arange(10 * RATE) / RATE
    lead = sum(SHAPES[w.kind][2] * ((w.start_s < time) & (time < w.end_s)) for w in marks)
    ecg = Ecg(np.tile(lead, (12, 1)), RATE)
    return labelled(ecg, dict.fromkeys(STANDARD_LEADS, marks), fibrillation=False)


def test_what_is_unmarked_is_left_out_of_the_loss(marks):
    by_lead = dict.fromkeys(STANDARD_LEADS, marks[4:-4])
    by_lead["I"] = [wave for wave in marks[4:-4] if wave != marks[8]]
    example = labelled(Ecg(np.zeros((12, 2500)), RATE), by_lead, fibrillation=False)
    unknown = example.painted(example.unknown)
    assert unknown[:, :, : int(1.47 * RATE)].all()
    assert unknown[:, :, int(8.6 * RATE) :].all()
    assert unknown[:2, T, int(2.8 * RATE)].tolist() == [1, 0]
    assert not unknown[1:, :, int(1.5 * RATE) : int(8.5 * RATE)].any()


def test_labels_move_with_the_waves_into_other_rhythms(blocks):
    rng = np.random.default_rng(0)
    others = other_rhythms(blocks, rng)
    assert len(others) == len(RHYTHMS)
    for other in others[:-2]:  # the last two have P waves of other sizes, and none
        sizes = np.array([size for _, _, size in SHAPES.values()])
        drawn = sizes @ other.painted(other.waves)[0]
        known = other.painted(other.unknown)[0, P] == 0
        assert np.mean(np.abs(drawn - other.signal[0])[known] > 0.15) < 0.04
    assert max(len(each.consensus(P)) - len(each.consensus(QRS)) for each in others) > 3


def test_labels_move_with_the_waves_in_a_view(blocks):
    rng = np.random.default_rng(0)
    for _ in range(20):
        leads, _, target, weight = view(blocks, Phases.of(blocks), 2, rng)
        known = weight[1, QRS] > 0
        assert abs(np.corrcoef(leads[1, 0, known], target[1, QRS, known])[0, 1]) > 0.5


def test_a_few_steps_teach_the_network_where_the_qrs_is(blocks, tmp_path):
    torch.manual_seed(0)
    network = Network()
    fit(network, [(1, [blocks])], 30, np.random.default_rng(0))
    export(network, tmp_path / "new.onnx")
    found = delineate(Ecg(blocks.signal, RATE), weights=tmp_path / "new.onnx")
    assert [wave.start_s % 1 for wave in found.of_kind("QRS")] == pytest.approx(
        [0.48] * 10, abs=0.05
    )


@pytest.mark.parametrize("decoder", ["plain", "full-scale"])
def test_the_exported_network_is_the_trained_one_for_any_shape(decoder, tmp_path):
    network = Network(decoder).eval()
    export(network, tmp_path / "new.onnx")
    (window,) = windows(Ecg(simulate_ecg(duration_s=7).ecg.signal[:5], 500, STANDARD_LEADS[:5]))
    inputs = map(torch.from_numpy, (network_input(window.signal), lead_numbers(window.leads)))
    expected = network(*inputs).waves.sigmoid().detach()[:, :, : window.signal.shape[1]]
    np.testing.assert_allclose(
        run_network(window, tmp_path / "new.onnx").waves, expected, atol=1e-5
    )


def test_rebuilding_reads_no_held_out_record(test_data, tmp_path, monkeypatch):
    opened, read = [], Record.read
    monkeypatch.setattr(Record, "read", lambda record: opened.append(record) or read(record))
    # These 18 patients include some of each part.
    some = open_dataset(test_data / "ludb").subset(str(n) for n in range(1, 23) if n % 5)
    assert {ludb_part(int(record.id)) for record in some} == {"train", "validation", "test"}
    monkeypatch.setattr(sources, "open_dataset", lambda folder: some)
    monkeypatch.setattr(recipe, "_SIMULATED", 2)
    monkeypatch.setattr(recipe, "_MOST_PTBXL_RECORDS", 20)
    out = tmp_path / "new.onnx"
    recipe.rebuild(
        test_data / "ludb", test_data / "ptbxl", out, decoder="plain", steps=(1, 1), seed=0
    )
    ludb = {ludb_part(int(record.id)) for record in opened if record.source == "ludb"}
    folds = {record.fold for record in opened if record.source == "ptbxl"}
    assert ludb == {"train", "validation"}
    assert folds
    assert folds <= set(PTBXL_TRAIN_FOLDS)
    assert out.stat().st_size <= 2_000_000
