"""Finding a model's files, and telling one version of them from another, without loading them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ecgeval.models.user.objects import describe
from ecgeval.models.weights import weights_digest
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import digest
from ecgeval.support.json_files import read_json

_CONFIG = "config.json"
_MODEL_FILES = (".safetensors", ".json", ".jinja", ".model", ".txt", ".py", ".bin")


@dataclass(frozen=True)
class Checkpoint:
    """A folder, or a repository on the Hub pinned to one `commit`."""

    source: str
    commit: str | None
    config: dict[str, Any]
    #: Where its files are. For the Hub, only those that have been fetched.
    folder: Path

    @classmethod
    def find(cls, source: str, revision: str | None = None) -> Self:
        folder = Path(source).expanduser()
        if not is_folder(source):
            config = _download_config(source, revision)
            return cls(source, config.parent.name, read_json(config), config.parent)
        if not (folder / _CONFIG).is_file():
            raise EcgevalError(
                f"is not a folder with a {_CONFIG}",
                source=folder,
                cure="Give a folder that save_pretrained wrote, or an id on the Hugging Face Hub.",
            )
        if revision:
            raise EcgevalError("a folder has no revisions", source=folder, cure="Leave it out.")
        return cls(str(folder), None, read_json(folder / _CONFIG), folder)

    @property
    def has_ecg_encoder(self) -> bool:
        """Whether it reads the signal beside the picture, as GEM does."""
        return bool(self.config.get("mm_ecg_tower"))

    def fingerprint(self) -> str:
        """The commit, or a hash of the folder's weights, configuration and code."""
        if self.commit:
            return self.commit
        files = (file for file in Path(self.source).glob("[!.]*") if file.suffix in _MODEL_FILES)
        return digest({file.name: weights_digest(file) for file in files if file.is_file()})


def is_folder(source: str) -> bool:
    """Whether `source` means a folder, and not a repository on the Hub."""
    folder = Path(source).expanduser()
    return folder.exists() or folder.is_absolute() or source.startswith(".")


def _download_config(repository: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, _CONFIG, revision=revision))
    except Exception as error:
        raise EcgevalError(
            "is not a folder, and cannot be had from the Hugging Face Hub "
            f"({describe(error):.200})",
            source=repository,
            cure="Check the name and the connection. For a gated model, accept its terms on the "
            "Hub and set HF_TOKEN.",
        ) from error
