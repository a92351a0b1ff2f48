"""Which findings a text names, by the shared strict reader."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ecgeval.benchmarks.images.lexicon import HEADINGS, finding_called, lexicon, with_wider
from ecgeval.benchmarks.images.prompts import NONE
from ecgeval.exam.questions import Question
from ecgeval.exam.replies.mentions import mentions_in, words_of
from ecgeval.exam.replies.plain import plain
from ecgeval.exam.replies.strict import Reading, affirmed_in, read_reply, readable

_NONE_OF_THEM = ("none of the above", "none of these", "none of them", "no abnormalities")
# Keeps a finding's key, such as `flutter`, from being read as one of its names.
_KEY = "finding0"
# ST is CODE-15%'s code for sinus tachycardia, and also a part of every beat.
_THE_ST_SEGMENT = re.compile(
    r"\bST(?=[ /-]+(?:seg|interval|elev|depr|change|abnormalit|junction|level|deviation|T\b"
    r"|(?:and|or) T\b))",
    re.IGNORECASE,
)
# "Normal" is a verdict on the ECG only here, and not in "the PR interval is normal".
_VERDICT = re.compile(
    r"(?:\b(?:ECG|EKG|electrocardiogram|tracing|recording|image|it|this)"
    r"(?: (?:is|as|appears|looks|seems|should|would|can|be|to|classified|considered|likely))+"
    r"(?P<denied> not)? |\A|^(?=\w+\.?$)|(?<=\bnot )|(?<=\bor )|(?<=; )"
    r"|(?P<heading>\b(?:answer|diagnosis|classification|conclusion|impression|result|ECG)"
    r"(?:: ?| is:? )))"
    r"(?P<verdict>(?:ab)?normal)(?= ?[^\w\s-]| ?$| (?:or|because|since|as|due|with|and|-) )",
    re.IGNORECASE | re.MULTILINE,
)
_BY_PLACE = ("first", "last", "own line")
_LONGEST_CODE = 6
_GLOSS = re.compile(r"(?P<code>[\w-]+) ?\((?P<gloss>[^()\n]+)\)")


def read_labels(reply: str, classes: Mapping[str, str]) -> Reading:
    """The codes that a reply gives, by code, name or synonym. `classes` gives each one's finding.

    A reply that names only other findings has chosen none of the codes; it is not unparsed.
    """
    return _read_labels(reply, tuple(classes.items()))


@lru_cache(maxsize=8192)
def _read_labels(reply: str, classes: tuple[tuple[str, str], ...]) -> Reading:
    codes = dict(classes)
    if (listed := {piece.strip() for piece in reply.split(";")}) <= codes.keys():
        return Reading(tuple(code for code in codes if code in listed), "exact")
    question, text = _question(classes), _prepared(reply)
    if "ST" in codes:
        text = _THE_ST_SEGMENT.sub("wave", text)

    def codes_of(keys: Iterable[str]) -> tuple[str, ...]:
        named = {key.removeprefix(_KEY) for key in keys}
        named |= with_wider(named.difference(codes.values()))
        return tuple(code for code, finding in classes if finding in named)

    # A finding that is not on the list must not pass for the answer, as in "Sinus rhythm. RBBB
    # with ST changes."
    on_list = text
    for mention in reversed(mentions_in(text, question)):
        if not codes_of(mention.options) and mention.options != (_KEY + NONE,):
            on_list = f"{on_list[: mention.start]}something{on_list[mention.end :]}"
    reading = read_reply(on_list, question)
    if reading.choice is None:
        others = read_reply(text, question).choice
        return Reading((), "other findings") if others and not codes_of(others) else reading
    chosen, words = codes_of(reading.choice), re.findall(r"[\w-]+", text.lower())
    is_in_codes = bool(chosen) and all(code.lower() in words for code in chosen)
    if reading.rule in _BY_PLACE and not is_in_codes:
        # This is a report, each of whose sentences may add a finding.
        return Reading(codes_of(affirmed_in(on_list, question)), "named")
    return Reading(chosen, reading.rule)


@lru_cache(maxsize=8192)
def findings_in(report: str) -> frozenset[str]:
    """The findings that a report states, without denying or doubting them."""
    question = _question(())
    stated = affirmed_in(_prepared(report), question)
    return frozenset(with_wider(key.removeprefix(_KEY) for key in stated) - HEADINGS - {NONE})


@lru_cache(maxsize=32)
def _question(classes: tuple[tuple[str, str], ...]) -> Question:
    """Every known finding is an option, so that "incomplete RBBB" is not taken for RBBB."""
    names: dict[str, list[str]] = {finding: [] for _, finding in classes}
    for code, finding in classes:
        names[finding] += [code, code.replace("_", " ")]
    known = lexicon() | {NONE: (NONE, *_NONE_OF_THEM)}
    for finding, spellings in known.items():
        names.setdefault(finding, []).extend(spellings)
    owners: dict[tuple[str, ...], str] = {}
    for code, finding in classes:
        owners[tuple(words_of(plain(code)))] = finding
    aliases = {
        _KEY + finding: tuple(
            name
            for name in dict.fromkeys(spellings)
            if owners.setdefault(tuple(words_of(plain(name))), finding) == finding
        )
        for finding, spellings in names.items()
    }
    return Question("", tuple(aliases), multiple=True, aliases=aliases, by_letter=False)


def _prepared(text: str) -> str:
    text = _GLOSS.sub(_without_gloss, readable(text))
    # To the reader, a "response" at the end of a line announces the answer.
    text = text.replace("ventricular response", "ventricular rate")
    return _VERDICT.sub(_verdict_in_full, text)


def _without_gloss(match: re.Match[str]) -> str:
    """The code is what was asked for, even in `STD(ST-segment elevated)`."""
    is_code = finding_called(match["code"]) and len(match["code"]) <= _LONGEST_CODE
    return match["code"] if is_code and finding_called(match["gloss"]) else match[0]


def _verdict_in_full(match: re.Match[str]) -> str:
    return f"{match['heading'] or ''}{'not ' if match['denied'] else ''}{match['verdict']} ECG"
