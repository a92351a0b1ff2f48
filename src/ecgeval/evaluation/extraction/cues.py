"""The words and punctuation that tell what a sentence does with an option."""

import re


def regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


#: Only a model in a loop writes longer ones, and searching them whole would take seconds.
LONGEST_SENTENCE = 600
BULLET = r"(?:- ?|\d+[.)] )"
HEADING = (
    r"(?:final )?(?:diagnos[ie]s|classification|conclusion|impression|result|response|labels?)"
)
# An item of a list, and not a clause: a few words with no verb.
_ITEM = (
    r"(?:(?!(?:is|are|was|has|would|can|may|there|but|with|shows?|seen|noted|present|which|so|the"
    r"|consistent|likely|(?:suggest|indicat|confirm)\w+)\b)[\w/-]++ ?+(?:\([^()\n]*\))?+){1,6}"
)

# Explicit answers. A marker is a label ("Answer:") or a verb ("The answer is", "I choose").
MARKER = regex(
    r"\b(?=[abcdfimrs])(?:(?:(?P<final>final )?(?:answers?|decision|choice|selection)"
    r"(?<!incorrect answer)(?<!wrong answer)(?<!possible answer)"
    r"|(?:correct|best|right|chosen|selected|most \w+) (?:options?|one|criterion|range|segment)"
    r"|(?:correct|chosen|selected) leads?)"
    r"(?: to [^.:\n]{1,40}?)?(?: (?:is|are|would be|should be)\b|(?= ?[:=]| - |\n))"
    r"|I(?: would| will|'d)? (?:choose|select|pick|say|answer|go with)\b)"
    r"(?P<label> ?[:=]| -(?= )|(?=\n))?"
)
#: What a marker announces: a list, or else one line and any bare items on the lines below it.
ANSWER_SCOPE = regex(
    rf"\s*{BULLET}.*(?:\n+{BULLET}.*)*"
    rf"|\s*.+(?:(?<=:)(?:\n+{BULLET}.*)+|(?:(?<![.!])\n{_ITEM}(?=[.,;]?(?:\n|\Z))[,;]?)*)"
)
SECOND_THOUGHT = regex(
    r"\b(?=[acimosw])(?:(?P<retracts>I (?:misread|was wrong|made a mistake)\b|my mistake\b"
    r"|(?<!\w )correction:|(?:wait|sorry|actually),? th(?:at|is)(?: is| was|'s) "
    r"(?:wrong|incorrect)\b)"
    r"|wait(?=[,.!]| -)|on second thoughts?\b)"
)
#: After these words, to name an option is not to choose it.
WEIGHS_OPTIONS = regex(
    r"\b(?:(?:let's|let me|let us|I will|I'll) (?:\w+ ){1,2}"
    r"(?:each(?! (?:lead|beat|wave))|(?:the|these) options)"
    r"|none of (?:these|the options|the above))\b"
)

# Lists, sentences and clauses.
INLINE_JOINER = regex(
    r"(?: ?\([^()\n]*\))?(?:[ ,;/&+()\[\]]|(?<=[,;] )-|\b(?:and|or|nor|as well as|also)\b)*"
)
AFTER_LETTER = regex(r"[ .:()\-]*")
LINE_JOINER = regex(rf"(?: ?\([^()\n]*\))?[.,;)\]]*(?: and)?(?:\n{BULLET}?|\n+{BULLET}|\. )")
SENTENCE_START = regex(r"(?s).*(?:\n|[.!?] )")
SENTENCE_END = regex(r"\n|[.!](?:\s|$)|$")
CLAUSE_START = regex(
    r"(?s).*(?:[;:]| - |\b(?:but|however|although|while|whereas|so|therefore|thus|hence|because)\b"
    r"|,(?! ?$| (?:or|nor) (?:an? )?$)(?![^,]*, (?:or |nor )?$))"
)

# Denial and doubt.
#: A denial covers a whole list. A bare "no" often ends at the comma, so its list needs an "or".
DENIED_LIST = regex(
    rf"\b(?=[anw])(?:(?:no|without) {_ITEM}(?:, {_ITEM}){{1,8}},? ?\bn?or {_ITEM}"
    rf"|(?:without|no (?:evidence|signs?) of|absence of|negative for) {_ITEM}(?:, {_ITEM}){{2,8}})"
)
NEGATION = regex(
    r"\b(?:no(?!,)|not(?! only)|never|neither|nor|without|absence of|lack of|lacks|except|"
    r"excluding|excludes?|rather than|instead of|unlike|rul(?:es?|ing) out|negative for|free of|"
    r"cannot|incorrect|wrong|none of|unable to|impossible to)\b|n't\b"
)
DENIED_AFTERWARDS = regex(
    r"(?: \([^()]*\)(?= \w)|, which [^,]*,(?= (?:is|are|can)\b))?"
    r"[ :,)\]\-(]*(?:(?:however|though|which|this|that),? )?"
    r"(?:(?:is|are|was|were|does|do|did|would|should|can|could)(?: not\b|n't)|cannot\b"
    r"|(?:is |are |was |were |can be |would be )?"
    r"(?:absent|incorrect|wrong|excluded|ruled out|unlikely|irrelevant|false)\b"
    r"|not (?:present|seen|observed|found|detected|correct|relevant|involved)\b)"
    r"| ?[:(\-] ?(?:no|none|negative)\)?$"
)
LEAD_DENIED_AFTERWARDS = regex(
    r"[ :)\-(]*(?:(?:is|are|looks?|appears?) )?(?:normal|unremarkable)\b"
    r"| (?:shows?|has|have) (?:no|none|a normal|normal)\b| lacks?\b"
    r"| ?[:(\-] ?(?:no|not)\b(?! (?:in )?_)"
)
# A lead that is only looked at, or that another is compared with.
LEAD_IN_PASSING = regex(
    r"\b(?:needs? to|let me|let's|look(?:ing)? at|examin(?:e|ing))\b"
    r"|\b(?:than|compared (?:with|to)|versus|vs|absent)(?: (?:that|in))* $"
)
CALLED_WRONG = regex(r" ?[:\-] ?(?:incorrect|wrong)\b")
CALLED_RIGHT = regex(
    r"(?: ?[:(\-] ?(?:(?:this|which|that) is )?| is | would be )"
    r"(?:correct\b|the (?:correct|right|best) (?:answer|option|choice|one)\b)|: yes\b| fits best\b"
)
SUPPOSITION = regex(
    rf"^{BULLET}?(?:only )?(?:if|unless)\b(?! (?:I|we) (?:had|have|must)| forced|.*, so )"
    r"|\b(?:(?:one|some|you) (?:might|may|would) (?:think|say|argue)\b"
    r"|(?:previous|earlier) (?:answer|$))(?!.*\b(?:but|so)\b)"
)
DENYING_HEADING = regex(
    r"^(?:not?|without|absent)\b|\b(?:do|does|are|is)(?: not|n't)\b"
    r"|\b(?:incorrect|wrong|why not|excluded|ruled out)\b"
)
SUMS_UP = regex(
    r"(?:therefore|thus|hence|in (?:conclusion|summary)|conclusion:|final diagnosis)"
    r"(?!\w|.*\balso\b)"
)
DRAWS_CONCLUSION = regex(r"\b(?:so|therefore|thus|hence)\b[^_]*$")
BACKGROUND = {
    "words": regex(r"\b(?:already|having \w+ed)\b"),
    "range": regex(
        r"\bnormal(?:ly\b| $| [^,(]*\b(?:is|are|range|limit|of)\b)"
        r"|\b(?:needs?|requires?|threshold|defined)\b"
    ),
}
LESSER = regex(r"[^_]*\b(?:smaller|shorter|lower|less)\b")
PREMISE = regex(r" (?:is|shows|contains) an? [^_]*, (?:so|therefore|thus)\b")
WANTED_ABSENT = regex(r"\bwithout (?:an? )?(\w+ wave)")
NEXT_MENTION = regex(r"(?:(?:[,;(]| but )[^,;(_]*)?_")
COMMENT = regex(r" ?:| - ")
HEDGE = regex(
    r"\b(?:whether|if|either|maybe|perhaps|might|may be|could be|unsure|unclear|uncertain|"
    r"consider(?:ing)?|options? (?:are|include))\b"
)
HEDGED_AFTERWARDS = regex(
    r"[^,;:]*\?| (?:or|and) (?:no|not|maybe|perhaps)\b| ?/| (?:only )?if\b"
    r"| is (?:also |another )?possib| would (?:need|require|show|have|cause|produce|result)\b"
)
#: Textbook knowledge, which says nothing of this ECG: "AF is typically ...", "often seen in AF".
IN_GENERAL_BEFORE = regex(
    r"\b(?:typical(?:ly)?|usually|generally|often|common(?:ly)?|such as|for example|e\.g\.)(?!\w)"
)
IN_GENERAL_AFTER = regex(
    r"\)?(?: ?\([^()]*\))?(?:: (?:this|these|it))? (?:(?:is|are) (?:characteri[sz]ed|defined|"
    r"an? (?:\w+ )?(?:type|form|kind|condition|term)\b)|(?:is |are )?(?:typically|usually|"
    r"generally|often|common)|refers|occurs when|can (?!be (?:seen|observed|identified)))"
)
#: The last two lines of a finished reply. A short field needs no full stop, nor does a short item
#: in a list that has none.
FINISHED = regex(
    rf"(?s:.*)[.!?)\]]\W*|(?:(?:.*\n)?[^:.\n]{{1,30}}: |.*[^.\n]\n{BULLET})(?:[^\s.]+ ?){{1,8}}+"
)

# The place of an option in its sentence.
LEAD_IN = regex(
    rf"{BULLET}?(?:{HEADING}:)?(?:[ ,:(\[]|\b(?:so|thus|therefore|hence|then|well|overall|actually|"
    r"(?:most )?likely|probably|clearly|definitely|"
    r"in (?:conclusion|summary|short)|it is|it's|that is|the|in|both|only|option|assistant)\b)*"
)
NOTHING_MORE = regex(r"(?: ?\([^()]*\))?(?: only)?[ .!,;)\]]*")
REASON_FOLLOWS = regex(
    r" ?[,;:(]| - | (?:because|since|as|given|due to|based on|which|it|there|this|the|i)\b"
    r"| (?:is|are|would be) (?:the )?(?:correct|right|best|answer|most)\b"
)
ONLY_REASON_FOLLOWS = regex(r",? (?:because|since|given|based on)\b|, as (?!well|is)")
WORD_BEFORE = regex(
    r"(?:^|[^\w\s-] ?|- |\b(?:is|are|be|the|an?|for|with|evaluate|assess|check|examine|measure|"
    r"shows?|showing|indicates?|suggests?|demonstrates?|has|of|in|at|within|into|range|segment|"
    r"option|criterion|so|therefore|thus|hence|but|and|that|it|as) )$"
)
WORD_AFTER = regex(
    r"$| ?[^\w\s]| (?:is|are|should|would|must|needs|has|because|since|as|which|that|to|on|"
    r"based|given|due|range|segment|shows?|contains?|here|best|but|and|rather|instead|beyond|"
    r"defines)\b"
)
LAST_OF_SEVERAL = regex(r",[^,]*, and (?:the )?$|\b(?:presence|evidence) of .*, and (?:the )?$")
SET_OFF = regex(r"(?:^|[,;] |(?<!^)- |\b(?:so|therefore|thus|hence|is|be) |^[^-\d].*: )$")
CHECK = regex(r"(?<!option)(?<!result)(?<!verdict): $")
ITEM_START = regex(BULLET)
