"""Asking: the call rate to a server, and a local model's reuse of a case's picture and history."""

import statistics
import tempfile
from functools import partial

import ecgeval
from ecgeval.benchmarks.reasoning.case_files import load_cases
from ecgeval.benchmarks.reasoning.dialogue import Dialogue
from ecgeval.evaluation.items import Item
from ecgeval.evaluation.scheduler import ask_all
from ecgeval.evaluation.transcript import Transcript
from ecgeval.evaluation.views import View
from perf.harness import Figure, real_data, seconds
from tests.models.chat.scripted_server import Call, ScriptedServer

_IN_FLIGHT, _SERVER_SECONDS, _CASES = 32, 0.5, 150
_MODEL = "hf/HuggingFaceTB/SmolVLM-256M-Instruct"
_SHORT_REPLIES = {"max_new_tokens": 32}


def measure() -> list[Figure]:
    return [
        call_rate(),
        *reuse("its own picture settings", {}, at_least=4),
        # Far less is left to reuse, and each turn's new words and its reply cost the same.
        *reuse("one tile for the picture", {"do_image_splitting": False}, at_least=None),
    ]


def call_rate() -> Figure:
    """A whole reasoning run, timed at the server from the first call to the last reply."""

    def script(call: Call) -> str:
        call.body = None  # Thousands of pictures need not be kept.
        return "yes"

    with (
        ScriptedServer(script, delay=_SERVER_SECONDS) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        ecgeval.run_reasoning(
            real_data() / "reasoning" / "ptbxl.jsonl",
            ecgs=real_data() / "ptbxl",
            model=ecgeval.get_chat_model("openai/any", base_url=server.url, concurrency=_IN_FLIGHT),
            out=out,
            limit=_CASES,
            skip_missing=True,
        )
    calls, ideal = server.calls, _IN_FLIGHT / _SERVER_SECONDS
    rate = len(calls) / (calls[-1].time + _SERVER_SECONDS - calls[0].time)
    return Figure(
        f"Calls to a {_SERVER_SECONDS} s server, {_IN_FLIGHT} in flight: share of the ideal rate",
        rate / ideal,
        f"{rate:.1f} of {ideal:.0f} a second, {len(calls):,} calls with pictures, "
        f"at most {server.most_in_flight} at once",
        at_least=0.95,
    )


def reuse(setting: str, options: dict[str, bool], at_least: float | None) -> list[Figure]:
    item = _typical_case()
    times, replies = [], []
    for is_reusing in (True, False):
        chosen = {**_SHORT_REPLIES, **options, "reuse": is_reusing}
        with ecgeval.get_chat_model(_MODEL, options=chosen) as model:
            model.ask(ecgeval.Conversation((ecgeval.Turn("user", "Say yes."),)))  # Loads it.
            transcript = Transcript()
            times.append(seconds(partial(ask_all, model, [item], transcript)))
            replies.append(transcript.whole(item.id, len(item.calls)))
    same = sum(one == other for one, other in zip(*replies, strict=True))
    return [
        Figure(
            f"A case on SmolVLM-256M with {setting}: times as fast as re-sending each turn",
            times[1] / times[0],
            f"{times[0]:.1f} s against {times[1]:.1f} s for {len(item.calls)} turns",
            at_least=at_least,
        ),
        Figure(
            f"A case on SmolVLM-256M with {setting}: share of replies that reuse leaves the same",
            same / len(item.calls),
            f"{same} of {len(item.calls)}",
            at_least=1,
        ),
    ]


def _typical_case() -> Item:
    """The first published case with the median number of turns whose 500 Hz recording is here."""
    cases = load_cases(real_data() / "reasoning" / "ptbxl.jsonl").cases
    median = statistics.median_low(len(case.steps) for case in cases)
    headers = {file.stem: file for file in (real_data() / "ptbxl" / "records500").rglob("*.hea")}
    for case in cases:
        header = headers.get(f"{int(case.metadata.ecg_id):05}_hr")
        if header and len(case.steps) == median:
            picture = ecgeval.render(ecgeval.read(header), layout="reasoning").png()
            return Item(case.id, Dialogue().calls(case), partial(View, picture))
    raise LookupError("no case of median length has its recording")
