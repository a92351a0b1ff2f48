"""Checkpoints in the original LLaVA layout, such as PULSE-7B and GEM, on stock classes.

A picture is shown whole and, with `anyres`, also in tiles. `spatial_unpad` stitches the tiles'
tokens together, which LLaVA-NeXT computes. `flat` joins them end to end, which is what plain LLaVA
does with a batch of pictures.
"""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from PIL.Image import Image

from ecgeval.models.chat.local import gem
from ecgeval.models.chat.local.checkpoint import Checkpoint
from ecgeval.models.chat.local.options import LocalOptions
from ecgeval.models.chat.local.prompts import Prompter
from ecgeval.models.chat.protocol import CallError, Conversation
from ecgeval.support.errors import EcgevalError

_IMAGE = "<image>"
# Part of the `llava_v1` template, with which these models were trained.
_SYSTEM = (
    "A chat between a curious human and an artificial intelligence assistant. "
    "The assistant gives helpful, detailed, and polite answers to the human's questions."
)
_RENAMES = {
    r"^model\.vision_tower\.vision_tower\.": "model.vision_tower.",
    r"^model\.mm_projector\.0\.": "model.multi_modal_projector.linear_1.",
    r"^model\.mm_projector\.2\.": "model.multi_modal_projector.linear_2.",
    r"^model\.(embed_tokens|layers|norm)\.": r"model.language_model.\1.",
}
# For each setting: the values that are computed here, and the original code's default.
_SUPPORTED = {
    "image_aspect_ratio": (("anyres", "ori", "square", None), None),
    "mm_patch_merge_type": (("spatial_unpad", "flat"), "flat"),
    "mm_projector_type": (("mlp2x_gelu",), "linear"),
    "mm_vision_select_feature": (("patch",), "patch"),
    "mm_use_im_start_end": ((False,), False),
    "ecg_projector_type": (("linear",), "linear"),
}
_LANGUAGE_KEYS = (
    "bos_token_id", "eos_token_id", "pad_token_id", "vocab_size", "hidden_act", "hidden_size",
    "intermediate_size", "max_position_embeddings", "num_attention_heads", "num_hidden_layers",
    "num_key_value_heads", "rms_norm_eps", "rope_scaling", "rope_theta", "attention_bias",
)  # fmt: skip


def is_original(checkpoint: Checkpoint) -> bool:
    architectures = checkpoint.config.get("architectures") or ()
    is_named = checkpoint.config.get("model_type") == "llava_llama"
    return is_named or "LlavaLlamaForCausalLM" in architectures


def load(
    checkpoint: Checkpoint, options: LocalOptions, placement: dict[str, Any]
) -> tuple[Any, dict[str, Any], Prompter]:
    """The model, the report of its loading, and its prompter. Weights are renamed as they load."""
    _refuse_other_variants(checkpoint, options)
    tower = _tower(checkpoint)
    origin = {"revision": checkpoint.commit}
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        checkpoint.source, config=transformers.LlamaConfig(), **origin
    )
    config = _config(checkpoint.config, tower, tokenizer.unk_token_id)
    processor = _processor(checkpoint.config, config, tokenizer)
    is_gem, is_stitched = checkpoint.has_ecg_encoder, _is_stitched(checkpoint.config)
    kind = LlavaPrompter if is_stitched else GemPrompter if is_gem else FlatPrompter
    prompter = kind(processor, options, checkpoint.source)
    name = f"Llava{'Next' * is_stitched}ForConditionalGeneration"
    model, report = getattr(transformers, name).from_pretrained(
        checkpoint.source,
        config=config,
        key_mapping=_RENAMES,
        output_loading_info=True,
        **origin,
        **placement,
    )
    vision = model.model.vision_tower
    absent = {key for key in report["missing_keys"] if ".vision_tower." in key}
    if len(absent) == len(vision.state_dict()):  # It was frozen in training, and not saved.
        vision.load_state_dict(transformers.CLIPVisionModel.from_pretrained(tower).state_dict())
        report["missing_keys"] = set(report["missing_keys"]) - absent
    # `flat` does not use the newline that it inherited, and GEM's own tensors are read below.
    known = ("model.image_newline", *(gem.PREFIXES if is_gem else ()))
    report["unexpected_keys"] = [k for k in report["unexpected_keys"] if not k.startswith(known)]
    if isinstance(prompter, GemPrompter):
        width = config.vision_config.hidden_size
        encoder = gem.load_encoder(checkpoint, options.ecg_tower, width)
        prompter.attach(encoder.to(model.device, model.dtype), model.model.multi_modal_projector)
    return model, report, prompter


def prompt_text(messages: list[dict[str, Any]]) -> str:
    """The `llava_v1` template. A system turn takes the place of its opening sentences."""
    system, turns = _SYSTEM, ""
    for message in messages:
        text = "".join(part.get("text", f"{_IMAGE}\n") for part in message["content"])
        if message["role"] == "system":
            system = text
        else:
            turns += f"USER: {text} " if message["role"] == "user" else f"ASSISTANT: {text}</s>"
    return f"{system} {turns}ASSISTANT:"


class LlavaPrompter(Prompter):
    def _encode(self, messages: list[dict[str, Any]], image: Image | None) -> Any:
        text = prompt_text(messages)
        pixels: dict[str, Any] = {}
        if image is None:
            tokens = self.tokenizer.encode(text)
        else:
            pixels, count = self._picture_inputs(image)
            # As in training, each side is tokenised alone, so the second begins with a space.
            before, _, after = text.partition(_IMAGE)
            tokens = [
                *self.tokenizer.encode(before),
                *[self.tokenizer.unk_token_id] * count,
                *self.tokenizer.encode(after, add_special_tokens=False),
            ]
        ids = torch.tensor([tokens])
        return {**pixels, "input_ids": ids, "attention_mask": torch.ones_like(ids)}

    def _picture_inputs(self, image: Image) -> tuple[dict[str, Any], int]:
        """The picture's tensors, and how many tokens they will give."""
        inputs = self._processor(
            text=[self._processor.image_token],
            images=[image],
            add_special_tokens=False,
            return_tensors="pt",
            **self._picture_options,
        )
        return dict(inputs), inputs["input_ids"].shape[1]


class FlatPrompter(LlavaPrompter):
    def _picture_inputs(self, image: Image) -> tuple[dict[str, Any], int]:
        pixels = self._pixels([image], return_tensors="pt", **self._picture_options)["pixel_values"]
        views = pixels.reshape(-1, *pixels.shape[-3:])
        return {"pixel_values": views}, len(views) * self._processor.tokens_per_view


class GemPrompter(FlatPrompter):
    """The signal's tokens join the picture's as those enter the projector, which both share."""

    def attach(self, encoder: gem.SignalEncoder, projector: torch.nn.Module) -> None:
        def join(module: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
            signal = encoder(self._samples.to(encoder.conv1.weight)).to(inputs[0])
            return torch.cat([signal, inputs[0].flatten(0, 1)[None]], dim=1)

        projector.register_forward_pre_hook(join)

    def inputs(self, conversation: Conversation) -> dict[str, Any]:
        if (conversation.picture is None) != (conversation.signal is None):
            raise CallError("it needs both the picture and the signal", source=self._source)
        if conversation.signal is not None:
            self._samples = gem.samples_of(conversation.signal)
        return super().inputs(replace(conversation, signal=None))

    def _picture_inputs(self, image: Image) -> tuple[dict[str, Any], int]:
        pixels, count = super()._picture_inputs(image)
        return pixels, gem.TOKENS + count


def _is_stitched(original: dict[str, Any]) -> bool:
    is_tiled = original.get("image_aspect_ratio") == "anyres"
    return is_tiled and original.get("mm_patch_merge_type") == "spatial_unpad"


def _refuse_other_variants(checkpoint: Checkpoint, options: LocalOptions) -> None:
    is_gem = checkpoint.has_ecg_encoder
    for key, (supported, default) in _SUPPORTED.items():
        value = checkpoint.config.get(key, default)
        if value not in supported or (
            is_gem and value == "spatial_unpad" and _is_stitched(checkpoint.config)
        ):
            raise EcgevalError(
                f"is a kind of LLaVA that is not computed here ({key} is {value!r})",
                source=checkpoint.source,
                cure="Run it on its authors' code through exec/.",
            )
    if is_gem and options.takes != "both":
        cause = "has an ECG encoder, and needs both the picture and the signal"
        raise EcgevalError(cause, source=checkpoint.source, cure="Give --option takes=both.")


def _tower(checkpoint: Checkpoint) -> str:
    name = str(checkpoint.config["mm_vision_tower"])
    inside = Path(checkpoint.source, name)
    return str(inside) if inside.is_dir() else name


def _config(original: dict[str, Any], tower: str, image_token_id: int) -> Any:
    language = {key: original[key] for key in _LANGUAGE_KEYS if key in original}
    shared = {
        "text_config": transformers.LlamaConfig(**language),
        "vision_config": transformers.CLIPVisionConfig.from_pretrained(tower),
        # The unknown token marks the picture's places. Text never yields it, and the vocabulary
        # need not gain an untrained token that the model might then produce.
        "image_token_index": image_token_id,
        "vision_feature_layer": original["mm_vision_select_layer"],
        "tie_word_embeddings": False,
    }
    if _is_stitched(original):
        return transformers.LlavaNextConfig(**shared, image_grid_pinpoints=_canvases(original))
    return transformers.LlavaConfig(**shared)


def _canvases(original: dict[str, Any]) -> list[list[int]]:
    return [[height, width] for width, height in original["image_grid_pinpoints"]]


def _processor(original: dict[str, Any], config: Any, tokenizer: Any) -> Any:
    side, patch = config.vision_config.image_size, config.vision_config.patch_size
    sizes = {"size": {"shortest_edge": side}, "crop_size": {"height": side, "width": side}}
    if original.get("image_aspect_ratio") == "anyres":
        canvases = _canvases(original)
        pictures = transformers.LlavaNextImageProcessorPil(**sizes, image_grid_pinpoints=canvases)
    else:
        pictures = transformers.CLIPImageProcessorPil(**sizes)
    if not _is_stitched(original):
        count = (side // patch) ** 2
        return SimpleNamespace(image_processor=pictures, tokenizer=tokenizer, tokens_per_view=count)
    return transformers.LlavaNextProcessor(
        pictures,
        tokenizer,
        patch_size=patch,
        vision_feature_select_strategy="default",
        image_token=tokenizer.unk_token,
        num_additional_image_tokens=1,
    )
