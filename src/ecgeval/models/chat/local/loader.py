"""Loading a checkpoint onto a device, and refusing one that does not fit its class."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers

from ecgeval.models.chat.local import llava
from ecgeval.models.chat.local.checkpoint import Checkpoint
from ecgeval.models.chat.local.generation import Generator
from ecgeval.models.chat.local.options import LocalOptions
from ecgeval.models.chat.local.prompts import Prompter, TemplatePrompter
from ecgeval.models.device import usable_device
from ecgeval.models.user.objects import describe
from ecgeval.support.errors import EcgevalError, missing_extra
from ecgeval.support.text import counted, some_of

log = logging.getLogger(__name__)


def load_generator(checkpoint: Checkpoint, options: LocalOptions, device: str | None) -> Generator:
    placement = _placement(usable_device(device), options.dtype)
    try:
        with _quiet():
            model, report, prompter = _load(checkpoint, options, placement)
    except EcgevalError:
        raise
    except Exception as error:
        raise EcgevalError(
            f"cannot be loaded ({describe(error)})",
            source=checkpoint.source,
            cure=_cure(error),
        ) from error
    _check_weights(report, checkpoint.source)
    log.info("Running on %s in %s", model.device, str(model.dtype).removeprefix("torch."))
    return Generator(model.eval(), prompter, options, checkpoint.source)


def _cure(error: Exception) -> str | None:
    if "torchvision" in str(error).lower():
        return missing_extra("its processor", "vision").cure
    if isinstance(error, ImportError):
        return "Install the package that is named."
    return "If it needs another version of transformers, run it through exec/."


def _placement(device: str, dtype: str) -> dict[str, Any]:
    if device == "cpu":
        return {"dtype": "float32" if dtype == "auto" else dtype}
    # Plain "cuda" spreads a large model over all of the GPUs.
    return {"dtype": dtype, "device_map": "auto" if device == "cuda" else device}


def _load(
    checkpoint: Checkpoint, options: LocalOptions, placement: dict[str, Any]
) -> tuple[Any, dict[str, Any], Prompter]:
    if options.ecg_tower and not checkpoint.has_ecg_encoder:
        cause = "has no ECG encoder, so --option ecg_tower does not apply"
        raise EcgevalError(cause, source=checkpoint.source, cure="Leave it out.")
    if llava.is_original(checkpoint):
        return llava.load(checkpoint, options, placement)
    kind = _model_class(checkpoint, options)
    origin = {"revision": checkpoint.commit, "trust_remote_code": options.trust_remote_code}
    # The processor comes first, so that a wrong option shows before any weights are fetched.
    processor = transformers.AutoProcessor.from_pretrained(checkpoint.source, **origin)
    prompter = TemplatePrompter(processor, options, checkpoint.source)
    model, report = kind.from_pretrained(
        checkpoint.source, output_loading_info=True, **origin, **placement
    )
    return model, report, prompter


def _model_class(checkpoint: Checkpoint, options: LocalOptions) -> Any:
    from transformers.models.auto import modeling_auto

    stock = {
        "AutoModelForImageTextToText": modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
        "AutoModelForCausalLM": modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    }
    model_type, own_code = checkpoint.config.get("model_type"), checkpoint.config.get("auto_map")
    for name, model_types in stock.items():
        if model_type in model_types or (options.trust_remote_code and name in (own_code or ())):
            return getattr(transformers, name)
    if own_code and not options.trust_remote_code:
        raise EcgevalError(
            "runs Python code from its own repository",
            source=checkpoint.source,
            cure="If you trust that code, add --option trust_remote_code=true.",
        )
    raise EcgevalError(
        f"transformers {transformers.__version__} has no chat model of type {model_type!r}",
        source=checkpoint.source,
        cure="Upgrade transformers, or run the model through exec/.",
    )


def _check_weights(report: dict[str, Any], source: str) -> None:
    if missing := sorted(report["missing_keys"]):
        raise EcgevalError(
            f"lacks {counted(len(missing), 'weight')}, which would be left random "
            f"({some_of(missing, 3)})",
            source=source,
            cure="Use the whole checkpoint, with any adapter merged into it.",
        )
    if unused := sorted(report["unexpected_keys"]):
        log.warning(
            "%s has %s that its model does not use (%s)",
            source,
            counted(len(unused), "weight"),
            some_of(unused, 3),
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the library's load report, which `_check_weights` replaces, or bars in a log."""
    logs = transformers.logging
    level, has_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    if not sys.stderr.isatty():
        logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if has_bars:
            logs.enable_progress_bar()
