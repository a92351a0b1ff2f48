"""Training a predictor."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from ecgeval.api.encoders import AnyEncoder, get_encoder, held
from ecgeval.api.predictions import run_predictions
from ecgeval.api.predictors import get_predictor
from ecgeval.benchmarks.training.benchmark import score
from ecgeval.datasets.open import Data, open_dataset
from ecgeval.datasets.options import DataOptions
from ecgeval.finetune.config import TrainingConfig
from ecgeval.finetune.run import Training, has_work
from ecgeval.finetune.summary import BENCHMARK, TEST_RUN
from ecgeval.models.trained.card import Mode
from ecgeval.parallel import Workers
from ecgeval.report.write import write_run_report
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath

if TYPE_CHECKING:
    from torch.nn import Module


def train(
    data: Data,
    model: "AnyEncoder | Module",
    *,
    labels: str | Sequence[str],
    mode: Mode,
    out: StrPath,
    fraction: float = 1.0,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    encoder_learning_rate: float | None = None,
    test: bool = True,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
    cache: bool = True,
    limit: int | None = None,
    seed: int = 0,
    split_seed: int | None = None,
    jobs: int | None = None,
    **reading: Unpack[DataOptions],
) -> Scores:
    """Train a predictor on labelled ECGs. `out` then loads as the model `trained/OUT`.

    The records are split by their own folds, or else by patient at random. The validation part
    chooses the epoch and the thresholds, and the test part is scored at the end. The modes are
    those of "Reality Check" (arXiv 2509.25095); the schedule is ours, and docs/training.md gives
    it. The same call resumes a training that was cut short.

    Args:
        data: The ECGs and their truth, as for `open_dataset`.
        model: The encoder. See `get_encoder`, also for `device`, `options` and `trained_on`.
        labels: Labels, numeric columns or sets such as `ptbxl:superclass`.
        mode: `linear` fits a linear probe to any encoder's vectors. `attention` learns to pool a
            frozen network's tokens, `full` fine-tunes it, and `scratch` trains it from random
            weights.
        out: The model's folder, which also holds `report.html`.
        fraction: The share of the training patients to use. A larger share holds a smaller one.
        epochs: By default, 40 from scratch and 20 otherwise.
        batch_size: Records in each step. By default, 32.
        learning_rate: The peak rate. The default depends on the mode and the network.
        encoder_learning_rate: The encoder's in `full` mode. By default, a tenth of that.
        test: Whether to score the test part. Turn it off while choosing settings.
        cache: Whether to use and fill the cache of embeddings.
        limit: Take only this many records, at random, before they are split.
        seed: Of the first weights, the order of the records and the crops.
        split_seed: Of the split, `fraction` and `limit`. By default, `seed`.
        jobs: Local processes that read signals. The default is one for each core.
        reading: `rate`, `unit`, `folds`, `columns` and `signals`, as for `open_dataset`.

    Returns:
        The test part's scores as `run_predictions` gives them, and `validation_macro_auroc` or
        `validation_r2`. `failures` name the records that could not be used.

    Example:
        >>> import tempfile, ecgeval
        >>> folder = tempfile.mkdtemp()
        >>> rows = ["path,af"]
        >>> for n in range(30):
        ...     ecg = ecgeval.simulate_ecg(["normal", "atrial_fibrillation"][n % 2], seed=n).ecg
        ...     _ = ecgeval.write_wfdb(ecg, f"{folder}/{n}")
        ...     rows.append(f"{n}.hea,{n % 2}")
        >>> _ = Path(folder, "labels.csv").write_text("\\n".join(rows))
        >>> scores = ecgeval.train(f"{folder}/labels.csv", "baseline/random", labels="af",
        ...                        mode="linear", out=f"{folder}/model", test=False, jobs=1)
        >>> ecgeval.get_predictor(f"trained/{folder}/model").labels
        ('af',)
    """
    rates = learning_rate, encoder_learning_rate
    config = TrainingConfig(mode, fraction, seed, epochs, batch_size, *rates)
    workers, split_seed = Workers(jobs), seed if split_seed is None else split_seed
    if not (names := [labels] if isinstance(labels, str) else list(labels)):
        raise EcgevalError("there is nothing to learn", cure="Give --label.")
    dataset = open_dataset(data, **reading).sample(limit, split_seed)
    targets, given = dataset.targets(names), cast(AnyEncoder, model)
    encoder = get_encoder(given, device=device, options=options, trained_on=trained_on)
    with held(encoder, given):
        training = Training(dataset, targets, encoder, config, split_seed)
        with RunFolder.start(out, BENCHMARK, training.settings(), has_work=has_work) as folder:
            folder.note_origins(dataset.origins)
            training.run(folder, workers, use_cache=cache)
            if test and len(test_part := training.test_part()):
                # An object has no name by which this process, or a worker, could make it again.
                is_named = isinstance(model, str) or (training.parent and mode != "linear")
                path, own = Path(out).resolve(), {} if is_named else {"encoder": encoder}
                encoder.close()
                with get_predictor(f"trained/{path}", device=device, options=own) as predictor:
                    untrained = {*targets.names} - {*predictor.labels}
                    run_predictions(
                        test_part,
                        predictor.renamed(path.name),
                        out=path / TEST_RUN,
                        labels=[name for name in names if name not in untrained],
                        cache=cache,
                        jobs=jobs if is_named else 1,
                    )
            folder.write_scores(scores := score(folder))
            write_run_report(folder.path)
    return scores
