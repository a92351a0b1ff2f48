"""From an encoder's name to the encoder, and from a dataset to a file of embeddings."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from ecgeval.datasets.options import DataOptions
from ecgeval.models.config import ModelConfig
from ecgeval.models.encoders.protocol import Encoder, EncoderBackend
from ecgeval.models.registry import get_models
from ecgeval.parallel import Workers
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath

if TYPE_CHECKING:
    from ecgeval.datasets.open import Data
    from ecgeval.models.encoders.files.writer import Embeddings

AnyEncoder: TypeAlias = str | Encoder | EncoderBackend


def get_encoder(
    model: AnyEncoder,
    *,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
) -> EncoderBackend:
    """An encoder that every benchmark can use, and whose `embed(ecgs)` gives a row for each ECG.

    Args:
        model: A published model's name, alone or as `NAME:WEIGHTS`; `baseline/features`,
            `baseline/random` or `baseline/delineator`; `onnx/FILE`, `torch/FILE`,
            `torch/MODULE:NAME`, `python/MODULE:NAME`, `exec/COMMAND` or `file/PATH`; an
            `nn.Module`; an object with `embed(ecgs)`; or what this function gave before.
        device: Where a network runs. The default is a GPU if there is one.
        options: The encoder's own settings, such as `pooling` or `weights`. A user's network needs
            `rate`, the sampling rate that it takes.
        trained_on: Datasets that the model has seen, beyond those that it declares.

    Raises:
        EcgevalError: The name or an option is unknown, or the weights do not fit.
    """
    return get_encoders([model], device=device, options=options, trained_on=trained_on)[0]


def get_encoders(
    models: Sequence[AnyEncoder],
    *,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
) -> list[EncoderBackend]:
    """As `get_encoder`, for several models that share one set of arguments."""
    config = ModelConfig(device=device, options=options, trained_on=trained_on)
    return get_models(models, config, kinds=["encoder"])


def embed(
    data: "Data",
    model: AnyEncoder,
    *,
    out: StrPath,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
    cache: bool = True,
    limit: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Unpack[DataOptions],
) -> "Embeddings":
    """Write each record's embedding to a Parquet file, with the columns `id` and `embedding`.

    The same call resumes one that was cut short. The file loads again as `file/PATH`.

    Args:
        data: A file, folder, dataset root or manifest, or an open dataset.
        model: See `get_encoder`, also for `device`, `options` and `trained_on`.
        out: The file to write.
        cache: Whether to use and fill the cache of embeddings.
        reading: `rate`, `unit`, `folds`, `columns` and `signals`, as for `open_dataset`.
        limit: Take only this many records, at random by `seed`.
        jobs: Local processes. The default is one for each core.
        cluster: The address of a Dask scheduler.

    Returns:
        The file's `path`, `count` and `width`, and the `failures`: records that have no row.
    """
    from ecgeval.datasets.open import open_dataset
    from ecgeval.models.encoders.files.writer import write_embeddings

    out, workers = Path(out), Workers(jobs, cluster)
    if out.suffix.lower() != ".parquet" or out.is_dir():
        raise EcgevalError(
            "is not the name of a Parquet file", source=out, cure="End the name in .parquet."
        )
    dataset = open_dataset(data, **reading).sample(limit, seed)
    encoder = get_encoder(model, device=device, options=options, trained_on=trained_on)
    with held(encoder, model):
        return write_embeddings(encoder, dataset, out, workers, use_cache=cache)


def held(encoder: EncoderBackend, given: object) -> AbstractContextManager[EncoderBackend]:
    """A block that closes `encoder`, unless the caller had made it and may use it again."""
    return nullcontext(encoder) if isinstance(given, EncoderBackend) else encoder
