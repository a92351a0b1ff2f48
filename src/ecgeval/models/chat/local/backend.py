"""The `hf/` back end, which imports PyTorch only when it is first asked."""

import logging
from collections.abc import Mapping
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ecgeval.models.chat.local.checkpoint import Checkpoint, is_folder
from ecgeval.models.chat.local.options import LocalOptions
from ecgeval.models.chat.protocol import ChatBackend, Conversation, Reply
from ecgeval.models.config import ModelConfig
from ecgeval.models.weights import weights_digest
from ecgeval.support.errors import EcgevalError, missing_extra
from ecgeval.support.files import digest

if TYPE_CHECKING:
    from ecgeval.models.chat.local.generation import Generator

log = logging.getLogger(__name__)


class LocalBackend(ChatBackend):
    supports_examples = True

    def __init__(self, name: str, config: ModelConfig, source: str | None = None) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise missing_extra(name, "torch")
        if (config.concurrency or 1) > 1:
            raise EcgevalError(
                "answers one call at a time, so --concurrency does not apply",
                source=name,
                cure="For more, serve it with vLLM and use openai/NAME.",
            )
        self.name = name
        self._source, self._device = source or name.removeprefix("hf/"), config.device
        self._options = LocalOptions.parse(config.options, name)
        if "takes" not in self._options.model_fields_set and self._is_gem_folder():
            self._options = self._options.model_copy(update={"takes": "both"})
        self.takes = self._options.takes
        self._generator: Generator | None = None
        if (self._options.top_p or self._options.top_k) and not self._options.temperature:
            raise EcgevalError(
                "top_p and top_k do nothing at temperature 0",
                source=name,
                cure="Leave them out, or add --option temperature=0.7.",
            )

    def settings(self) -> Mapping[str, Any]:
        return {
            **super().settings(),
            **self._options.input_settings(),
            "decoding": self._options.decoding(),
            "dtype": self._options.dtype,
            "processing": self._options.model_extra,
        }

    def fingerprint(self) -> str:
        own, tower = self._checkpoint.fingerprint(), self._options.ecg_tower
        return digest([own, weights_digest(tower)]) if tower else own

    def ask(self, conversation: Conversation) -> Reply:
        if self._generator is None:
            log.info("Loading %s", self.name)
            from ecgeval.models.chat.local.loader import load_generator

            self._generator = load_generator(self._checkpoint, self._options, self._device)
        return self._generator.reply(conversation)

    def close(self) -> None:
        self._generator = None

    def _is_gem_folder(self) -> bool:
        return is_folder(self._source) and self._checkpoint.has_ecg_encoder

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint.find(self._source, self._options.revision)
