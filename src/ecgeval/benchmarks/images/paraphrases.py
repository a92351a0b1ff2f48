"""Clinical turns of phrase, put into words that the shared strict reader takes rightly."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache, partial

from ecgeval.benchmarks.images.lexicon import finding_called

_New = str | Callable[[re.Match[str]], str]

_LONGEST_CODE = 6
_SUBJECT = r"\b(?:ECG|EKG|electrocardiogram|tracing|recording|image|it|this)"
_DISEASE = r"(?:wall )?(?:myocardial )?(?:infarct(?:ion)?|MI|STEMI|ischa?emia)\b"
_WALL = r"(?:anterior|anteroseptal|inferior|lateral)"
_NOTHING_ABNORMAL = r"no (?:significant |obvious )?abnormalities"
_HEADING = r"(?:diagnos[ie]s|classification|conclusion|impression|result|labels?)"
# A comment of one clause that finds nothing. Having no P waves is a finding.
_FINDS_NOTHING = re.compile(
    r"(?:there (?:is|are) )?(?:no|none)\b(?![^,.;]*\b(?:P[ -]waves?|and|but|with)\b)[^,;.]*\.?"
    r"|[^,.;]*\b(?:criteria (?:\w+ ){0,3}not met|does not apply|not applicable)\b.*",
    re.IGNORECASE,
)
_NOT_NORMAL = re.compile(
    r"[^,.;]*\b(?:not (?:a )?normal|is abnormal|does not apply|not applicable)\b.*", re.IGNORECASE
)
# An item of a list, and not a clause: a few words with no verb.
_ITEM = r"(?:(?!(?:is|are|was|there|but|with|shows?|seen|noted|present)\b)[\w/-]++ ?+){1,6}"
# ST is CODE-15%'s code for sinus tachycardia only where it stands as an item does.
_THE_ST_SEGMENT = re.compile(
    r"(?:(?<=\bthe )|(?<=\belevated )|(?<=\bdepressed )|(?<=\bnormal )|(?<=\bflat )"
    r"|(?<=\bisoelectric ))ST\b"
    r"|\bST\b(?! ?(?:$|[,;.)\]]|[/+ ](?:AF|SB|[LR]BBB|1dAVb)\b"
    r"|[:(-] ?(?:yes|no|true|false|present|absent|correct|sinus)\b)"
    r"| (?:(?:and|n?or)(?! T\b)|with|because|since|only|(?:is )?(?:present|absent))\b)",
    re.IGNORECASE | re.MULTILINE,
)


def paraphrased(text: str, own_labels: Collection[str] = ()) -> str:
    """Takes and gives plain text. A phrase that is part of a user's own label stays as it is."""
    for pattern, new in _REWRITES:
        text = pattern.sub(partial(_rewritten, new, own_labels), text)
    return text


def _rewritten(new: _New, own_labels: Collection[str], match: re.Match[str]) -> str:
    if any(match[0].lower() in label.lower() for label in own_labels):
        return match[0]
    return match.expand(new) if isinstance(new, str) else new(match)


def without_st_segment(text: str) -> str:
    return _THE_ST_SEGMENT.sub("wave", text)


def _without_gloss(match: re.Match[str]) -> str:
    is_code = finding_called(match["code"]) and len(match["code"]) <= _LONGEST_CODE
    return match["code"] if is_code and finding_called(match["gloss"]) else match[0]


def _as_answer(match: re.Match[str]) -> str:
    codes = re.split(r" ?[,;] ?", match["codes"])
    are_codes = all(len(code) <= _LONGEST_CODE and finding_called(code) for code in codes)
    return f"Answer: {match['codes']}." if are_codes else match[0]


@lru_cache(maxsize=1)
def _is_checklist(text: str) -> bool:
    """Whether findings are gone through in turn, unlike in "AF: no ST changes" or "PVCs: 10%"."""
    heads = re.findall(r"(?:^|[,;])(?:- |\d+[.)] )?([\w /-]+):", text, re.MULTILINE)
    return sum(finding_called(head) is not None for head in heads) > 1


def _as_yes_or_no(match: re.Match[str]) -> str:
    likelihood = float(match["figure"]) / (100 if match["percent"] else 1)
    if likelihood > 1 or not (finding_called(match["name"]) and _is_checklist(match.string)):
        return match[0]
    return f"{match['name']}: {'present' if likelihood >= 0.5 else 'absent'}"


def _as_absent(match: re.Match[str]) -> str:
    finding = finding_called(match["name"])
    denial = _NOT_NORMAL if finding == "norm" else _FINDS_NOTHING
    is_denied = (
        finding not in (None, "abnormal")
        and denial.fullmatch(match["comment"])
        and _is_checklist(match.string)
    )
    return f"{match['bullet']}{match['name']}: absent" if is_denied else match[0]


def _verdict_in_full(match: re.Match[str]) -> str:
    verdict = match["verdict"].lower()
    if match["denied"] or match["bare_denial"]:
        verdict = "abnormal" if verdict == "normal" else f"not {verdict}"
    return f"{match['heading'] or ''}{verdict} ECG"


_TABLE: tuple[tuple[str, _New], ...] = (
    # The code is what was asked for, even in `STD(ST-segment elevated)`.
    (r"(?<![\w-])(?P<code>[\w-]+) ?\((?P<gloss>[^()\n]+)\)", _without_gloss),
    # To the reader, a "response" at the end of a line announces the answer.
    ("ventricular response", "ventricular rate"),
    (rf"\A(?:final )?{_HEADING}: ?(?P<codes>[\w,; -]+?)\.?$(?=\s+(?:reason|expla|justif))",
     _as_answer),
    (r"(?<=\w) ?= ?(?=[01](?:[,;]|$))", ": "),
    (r"(?<=\w)(?:: ?(?:no|none|negative|less likely)| \((?:no|none|negative)\))(?=[,;.]|$)",
     ": absent"),
    # `MI: 0` and `MI: 5%` name MI without stating it.
    (r"(?P<name>(?:^|(?<=[,;]))[\w /-]+): ?(?P<figure>\d+(?:\.\d+)?)(?P<percent> ?%)?(?=[,;]|$)",
     _as_yes_or_no),
    (r"^(?P<bullet>(?:- |\d+[.)] )?)(?P<name>[\w /-]+?): (?P<comment>.+)", _as_absent),
    # Two findings that share their words.
    (r"\b(ST(?:[ -]segment)?) (elevations?|depressions?) and (elevations?|depressions?)\b",
     r"\1 \2 and \1 \3"),
    (r"\bpremature (atrial|ventricular) and (atrial|ventricular) (\w+)",
     r"premature \1 \3 and premature \2 \3"),
    (r"\b(left|right) and (left|right) ((?:ventricular|atrial) \w+|bundle branch block)",
     r"\1 \3 and \2 \3"),
    (rf"\b(anter|infer)o-?lateral ({_DISEASE})", r"\1ior \2 and lateral \2"),
    (rf"\b({_WALL}) and ({_WALL}) ({_DISEASE})", r"\1 \3 and \2 \3"),
    # Findings that are only compared with, offered or thought of.
    (r"\b(?:compared (?:to|with)|in contrast to) (?:a )?normal ECG", "by comparison"),
    (r"(?:^|(?<=\. ))a normal ECG(?= (?:would|should|has|typically|usually)\b)", "one"),
    (r"\bas opposed to\b", "rather than"),
    (r"\bchoose from:?", "options are"),
    (r"\bdifferentials?(?: diagnos[ie]s)?(?::| includes?:?)(?= )", "maybe"),
    (r"\b(?:may|could) (?:indicate|suggest|represent|reflect)\b", "may be"),
    # A denial covers the whole of a list that ends in "or".
    (rf"\b(?:no|without) {_ITEM}(?:, {_ITEM}){{1,8}},? ?\bn?or ",
     lambda match: re.sub(r",(?: n?or)? ", " or ", match[0])),
    # In "no MI, LVH is present" the denial ends at the comma.
    (r"(\b(?:no|without) [^,.;\n]{1,80}), (?=(?:(?!\b(?:n?or|and)\b)[^,.;\n])+ present\b)",
     r"\1. "),
    (r"\bwithin (?:the )?normal (?:limits|range)\b", "normal"),
    (rf"\b(?:normal(?: ECG)?|unremarkable|{_NOTHING_ABNORMAL}),? "
     r"(?:except(?: for)?|apart from|aside from|other than)\b", "showing"),
    (rf"(?:\A|(?<=sinus rhythm with )|(?<=ECG shows )){_NOTHING_ABNORMAL}(?: \w+ed)?(?=\.?$)",
     "normal ECG"),
    # "Normal" is a verdict on the ECG only here, and not in "the PR interval is normal".
    (rf"(?:{_SUBJECT}"
     r"(?: (?:is|as|appears|looks|seems|should|would|can|be|to|classified|considered|likely))+"
     r"(?P<denied> not)? |\A(?P<bare_denial>not )?|^(?=\w+\.?$)|(?<=\bnot )|(?<=\bor )|(?<=; )"
     r"|(?P<heading>\b(?:answer|diagnosis|classification|conclusion|impression|result|ECG)"
     r"(?:: ?| is:? )))"
     r"(?P<verdict>(?:ab)?normal)(?= ?[^\w\s-]| ?$| (?:or|because|since|as|due|with|and|-) )",
     _verdict_in_full),
)  # fmt: skip
_REWRITES = [(re.compile(pattern, re.IGNORECASE | re.MULTILINE), new) for pattern, new in _TABLE]
