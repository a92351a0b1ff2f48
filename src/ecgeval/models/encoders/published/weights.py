"""Finding a published encoder's weights: in a local file or folder, or on the Hub."""

from pathlib import Path

from ecgeval.models.encoders.published.catalogue import PublishedEncoder, PublishedOptions
from ecgeval.support.errors import EcgevalError

_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt")


def find_weights(model: PublishedEncoder, options: PublishedOptions) -> Path:
    """The checkpoint's absolute path, after a download if one is needed."""
    if options.weights is not None:
        if options.repo or options.revision:
            cause = "is given local weights, so the options repo and revision do not apply"
            raise EcgevalError(cause, source=model.name, cure="Leave them out.")
        return _local(model, options.weights.expanduser()).absolute()
    repo = options.repo or model.repo
    if repo is None or model.file is None:
        raise EcgevalError(
            "has no weights on the Hub",
            source=model.name,
            cure=f"{model.elsewhere}, and write {model.name}:PATH.",
        )
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, model.file, revision=options.revision)).absolute()
    # The Hub's client raises errors of its own, of its HTTP library and of the file system.
    except Exception as error:
        raise EcgevalError(
            f"cannot fetch {model.file} from {repo} on the Hub ({type(error).__name__})",
            source=model.name,
            cure=f"Download it yourself and write {model.name}:PATH, "
            "or give --option repo=ID if it has moved.",
        ) from error


def _local(model: PublishedEncoder, path: Path) -> Path:
    if path.is_file():
        return path
    if not path.is_dir():
        raise EcgevalError("no such weights file", source=path, cure="Check the path.")
    if model.file and (path / model.file).is_file():
        return path / model.file
    files = [file for file in path.iterdir() if file.suffix in _SUFFIXES and file.name[0] != "."]
    if len(files) != 1:
        raise EcgevalError(
            f"holds {len(files)} checkpoints, not one", source=path, cure="Name the file itself."
        )
    return files[0]
