import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from ecgeval import EcgevalError, get_chat_model
from ecgeval.models.chat.messages import chat_messages, rgb_picture
from ecgeval.models.chat.protocol import CallError
from tests.models.chat.conversations import asking, case, picture, signal
from tests.models.chat.local import tiny


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda kind: tiny.save(kind, tmp_path_factory.mktemp(kind)))


def local(name, **options):
    return get_chat_model(name, options={"max_new_tokens": 6, **options})


def edit_weights(folder, change):
    file = folder / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(file).items()}
    change(weights)
    save_file(weights, file, {"format": "pt"})


def stock_reply(kind, conversation):
    processor, model = tiny.processor(kind), tiny.model(kind)
    image = conversation.picture and {"type": "image", "image": rgb_picture(conversation.picture)}
    inputs = processor.apply_chat_template(
        chat_messages(conversation, image, 100),
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    new = model.generate(**inputs, max_new_tokens=6)[0, inputs["input_ids"].shape[1] :]
    return processor.decode(new, skip_special_tokens=True).strip()


@pytest.mark.parametrize("kind", ["idefics3", "gemma3", "mllama"])
def test_replies_are_those_of_stock_transformers_with_or_without_reuse(saved, kind):
    calls = [*case(picture=picture(1)), *case(picture=picture(2)), *case()]
    expected = [stock_reply(kind, call) for call in calls]
    assert expected[:3] != expected[3:6], "the tiny model must heed the picture"
    for reuse in (True, False):
        model = local(saved(kind), reuse=reuse)
        assert [model.ask(call).text for call in calls] == expected


def test_an_example_brings_its_own_picture_and_leaves_later_calls_as_they_were(saved):
    model, plain = local(saved("idefics3")), asking("Is there a block?", picture=picture(3))
    alone = model.ask(plain)
    replies = [
        model.ask(
            replace(plain, examples=(asking("Is there a block?", "yes", picture=picture(n)),))
        )
        for n in (1, 2)
    ]
    assert replies[0].text != replies[1].text
    assert replies[0].input_tokens > 1.8 * alone.input_tokens
    assert model.ask(plain) == alone


def test_a_case_prepares_and_encodes_its_picture_once(saved, monkeypatch):
    from transformers.models.idefics3.modeling_idefics3 import Idefics3VisionTransformer

    counts = []
    for kind, method in (
        (transformers.Idefics3ImageProcessorPil, "preprocess"),
        (Idefics3VisionTransformer, "forward"),
    ):

        def counted(*arguments, original=getattr(kind, method), method=method, **keywords):  # noqa: B008
            counts.append(method)
            return original(*arguments, **keywords)

        monkeypatch.setattr(kind, method, counted)
    model = local(saved("idefics3"))
    for call in case(picture=picture()):
        model.ask(call)
    assert counts == ["preprocess", "forward"]


def test_a_reply_that_reaches_the_limit_is_marked(saved):
    reply = local(saved("llama")).ask(asking("Hello"))
    assert (reply.cut_off, reply.output_tokens) == (True, 6)
    assert reply.input_tokens == 1 + len("user: Helloassistant:")


def test_a_prompt_beyond_the_context_fails_that_call_alone(saved):
    model = local(saved("llama"))
    with pytest.raises(CallError, match="too long for the model"):
        model.ask(asking("x" * 600))
    assert model.ask(asking("x" * 494)).output_tokens == 1


@pytest.mark.parametrize(
    "bad", [asking("What is <image>?", picture=picture()), asking("What?", picture=b"not one")]
)
def test_a_call_that_fails_leaves_later_replies_as_they_were(saved, bad):
    first, second, _ = case(picture=picture())
    model = local(saved("idefics3"))
    model.ask(first)
    with pytest.raises(CallError):
        model.ask(bad)
    assert model.ask(second).text == stock_reply("idefics3", second)


def test_a_signal_rate_with_no_signal_gets_a_warning(saved, caplog):
    for takes in ("signal", "picture"):
        local(saved("llama"), takes=takes, signal_rate=50)
    assert caplog.text.count("signal_rate has no effect") == 1


def test_a_text_model_takes_the_signal_and_refuses_a_picture(saved):
    model = local(saved("llama"), takes="signal", signal_rate=1)
    assert model.ask(asking("Rate?", signal=signal())).input_tokens > 100
    with pytest.raises(EcgevalError, match="takes=signal") as raised:
        local(saved("llama")).ask(asking("Rate?", picture=picture()))
    assert not isinstance(raised.value, CallError)


def test_options_reach_the_picture_processor_and_the_template_or_are_refused(saved):
    def length(**options):
        return local(saved("idefics3"), **options).ask(asking("Q", picture=picture())).input_tokens

    assert length(do_image_splitting=False) < length() == length(shout=True) - 1
    with pytest.raises(EcgevalError, match="Did you mean 'do_image_splitting'"):
        length(do_image_spliting=False)
    with pytest.raises(EcgevalError, match="do nothing at temperature 0"):
        length(top_p=0.5)


def test_sampling_is_the_same_in_any_order_and_leaves_the_callers_seed_alone(saved):
    calls, warm = case(), local(saved("llama"), temperature=2)
    warm.ask(calls[0])
    state = torch.get_rng_state()
    forwards = [warm.ask(call).text for call in calls]
    assert torch.equal(state, torch.get_rng_state())
    assert forwards == [warm.ask(call).text for call in calls[::-1]][::-1]
    assert forwards[0] != local(saved("llama")).ask(calls[0]).text


def test_the_fingerprint_follows_the_weights_and_not_the_folder(saved, tmp_path):
    name = tiny.save("llama", tmp_path)
    before = local(name).fingerprint()
    assert before == local(saved("llama")).fingerprint()
    edit_weights(tmp_path, lambda weights: weights["lm_head.weight"][0].add_(1))
    assert local(name).fingerprint() != before


def test_missing_weights_are_refused_and_spare_ones_named(tmp_path, caplog):
    name = tiny.save("llama", tmp_path)
    edit_weights(tmp_path, lambda weights: weights.update({"ecg_tower.weight": torch.ones(1)}))
    local(name).ask(asking("Q"))
    assert "ecg_tower.weight" in caplog.text
    edit_weights(tmp_path, lambda weights: weights.pop("lm_head.weight"))
    with pytest.raises(EcgevalError, match=r"left random \(lm_head.weight"):
        local(name).ask(asking("Q"))


def test_a_wrong_folder_or_device_is_explained(saved, tmp_path):
    with pytest.raises(EcgevalError, match=r"not a folder with a config\.json"):
        local(f"hf/{tmp_path / 'nowhere'}").fingerprint()
    with pytest.raises(EcgevalError, match="--device cpu"):
        get_chat_model(saved("llama"), device="abacus").ask(asking("Q"))


REMOTE_CODE = """
import transformers

class OwnConfig(transformers.LlamaConfig):
    model_type = "own"

class OwnModel(transformers.LlamaForCausalLM):
    config_class = OwnConfig

    def generate(self, input_ids, modals=None, **keywords):
        return super().generate(inputs_embeds=self.model.embed_tokens(input_ids), **keywords)

class OwnProcessor:
    @classmethod
    def register_for_auto_class(cls, *arguments):
        pass

    @classmethod
    def from_pretrained(cls, folder, **keywords):
        made = cls()
        made.tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        made.image_processor = lambda image: str(image.size)
        return made

    def __call__(self, conversation, return_tensors, **keywords):
        text = "".join(
            part.get("text") or self.image_processor(part["image"][0])
            for message in conversation for part in message["content"]
        )
        return self.tokenizer([text], return_tensors=return_tensors)
"""


def test_a_repositorys_own_code_runs_only_when_allowed(tmp_path, monkeypatch):
    """The stand-in has Hulu-Med's interface: messages go in, and only new tokens come out."""
    folder, modules = tmp_path / "model", tmp_path / "modules"
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(modules))
    monkeypatch.syspath_prepend(modules)
    name = tiny.save("llama", folder)
    (folder / "own.py").write_text(REMOTE_CODE)
    config = json.loads((folder / "config.json").read_text())
    config["model_type"] = "own"
    config["auto_map"] = {
        "AutoConfig": "own.OwnConfig",
        "AutoModelForCausalLM": "own.OwnModel",
        "AutoProcessor": "own.OwnProcessor",
    }
    (folder / "config.json").write_text(json.dumps(config))
    call = asking("Q", picture=picture())

    with pytest.raises(EcgevalError, match="trust_remote_code=true"):
        local(name).ask(call)
    assert not list(modules.rglob("own.py"))
    reply = local(name, trust_remote_code=True).ask(call)
    assert (reply.input_tokens, reply.output_tokens) == (len("(96, 48)Q"), 6)


def test_pytorch_stays_unloaded_until_the_model_is_asked(saved):
    code = (
        "import sys, ecgeval; model = ecgeval.get_chat_model(sys.argv[1]); "
        "model.settings(), model.fingerprint(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, saved("llama")]).returncode == 0


def test_qwens_processor_runs_or_names_the_extra_that_it_needs(tmp_path):
    """The real processor, around a tiny network and a tokenizer of bytes."""
    marks = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
    words = tiny.tokenizer(chat_template=tiny.TEMPLATE.replace("PICTURE", "".join(marks[:3])))
    words.add_tokens(marks, special_tokens=True)
    start, image, end, video = words.convert_tokens_to_ids(marks)
    ids = {"image_token_id": image, "video_token_id": video, "vision_start_token_id": start}
    tiny.model("qwen3_vl", vision_end_token_id=end, **ids).save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    shape = {"patch_size": 4, "size": {"shortest_edge": 64, "longest_edge": 4608}}
    for file, key, name in [
        ("preprocessor_config", "image_processor_type", "Qwen2VLImageProcessorFast"),
        ("video_preprocessor_config", "video_processor_type", "Qwen3VLVideoProcessor"),
    ]:
        config = {**shape, key: name, "processor_class": "Qwen3VLProcessor"}
        (tmp_path / f"{file}.json").write_text(json.dumps(config))
    reusing, resending = (
        get_chat_model(f"hf/{tmp_path}", options={"max_new_tokens": 6, "reuse": reuse})
        for reuse in (True, False)
    )
    calls = case(picture=picture(size=(96, 48)))

    if find_spec("torchvision") is None:
        with pytest.raises(EcgevalError, match=r"pip install '\.\[vision\]'"):
            reusing.ask(calls[0])
        return
    replies = list(map(reusing.ask, calls))
    assert replies == list(map(resending.ask, calls))
    # A token for each 8 × 8 pixels, and the two marks around them.
    assert replies[0].input_tokens - reusing.ask(case()[0]).input_tokens == 96 * 48 // 64 + 2
