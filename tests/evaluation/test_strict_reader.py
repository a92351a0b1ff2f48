import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecgeval.evaluation.extraction.strict import affirmed_in, read_reply
from ecgeval.evaluation.questions import Question
from tests.evaluation import wordy_replies

MORE = "Further findings are required to confirm the diagnosis"
LONG_PR = "Prolongation of the PR interval"
CREEPING_PR = "Progressive prolongation of the PR interval"
DEEP_Q = "Presence of deep Q waves without an R wave in leads II, III, and aVF"
TALL_R = "R wave in lead aVL > 1.1mV"

YES_NO = Question("Is the PR interval long?", ("Yes", "No"))
DECISION = Question("Is there a block?", ("Yes", "No", MORE))
CRITERION = Question("What next?", ("Presence of a U wave", LONG_PR, CREEPING_PR, DEEP_Q, TALL_R))
NO_CREEPING = Question("What next?", ("Presence of a U wave", LONG_PR, DEEP_Q))
LEADS = Question("Where?", ("Lead I", "Lead aVL", "Lead V1", "Lead V2", "Lead V3"), multiple=True)
ONE_LEAD = Question("Which is taller?", ("Lead V5", "Lead V6"))
WAVE = Question("When?", ("[0.50s - 0.62s]", "[1.12s - 1.24s]", "[5.62s - 5.80s]"))
BEATS = Question("Where?", ("[1st QRS wave - 2nd QRS wave]", "[3rd QRS wave - 4th QRS wave]"))
PR = Question("How long?", ("Below 120ms", "[200ms - 210ms]", "[210ms - 220ms]", "Above 240ms"))
AXIS = Question(
    "Which axis?",
    ("[-90 degrees - -60 degrees]", "[-90 degrees - 60 degrees]", "[60 degrees - 90 degrees]"),
)
LETTERED = Question(
    "Which?",
    ("AF(atrial fibrillation)", "SB(sinus bradycardia)", "LVH", "RBBB", "PAC", "PVC", "LAD", "NSR"),
    lettered=True,
    aliases={"AF(atrial fibrillation)": ["AF", "atrial fibrillation"]},
)

READABLE = {
    (0, "Yes"): [
        "yes",
        "**Yes**",
        "Yes!",
        '"Yes"',
        "'Yes'.",
        "- Yes",
        "1. Yes",
        "A",
        "(a)",
        "Option A",
        "A. Yes",
        "Yes, there is no doubt.",
        "Yes it is",
        "Yes. No other findings.",
        "Answer: Yes\nNo P wave is dropped.",
        "**Answer:** Yes",
        "### Answer\nYes",
        "The PR is 240 ms, so yes.",
        "The PR is 240 ms.\n\nYes",
        "Based on the ECG, yes, it is long.",
        "<think>No. Hmm, no.</think>Yes",
        "No... wait</think>\nYes",
        "<answer>Yes</answer>",
        '```json\n{"answer": "Yes", "reason": "no doubt"}\n```',
        r"$\boxed{\text{Yes}}$",
        "Answer: No\nOn a second look it is long.\nFinal answer: Yes",
        "Yes. The answer is based on the PR interval.",
        "The answer is yes because it exceeds 200 ms.",
        "Ｙｅｓ",  # noqa: RUF001
    ],
    (0, "No"): [
        "No.",
        "NO",
        "B",
        "b)",
        "No, it is not.",
        "No, this is not long.",
        "No - the PR is normal",
        "No it isn't",
        "Answer: No\n\nThe PR interval is 160 ms. A yes would need 200 ms.",
        "I measured 160 ms. The answer is no. That is normal.",
        "The PR is 160 ms. Therefore, no.",
    ],
    (1, MORE): [
        f"- {MORE}",
        f"**{MORE}**",
        f"{MORE}.",
        "Further findings are required",
        "Further findings",
        "More findings needed.",
        "No, further findings are required to confirm the diagnosis",
        "No. Further findings are required.",
        "Not enough evidence",
        "C",
        "The QRS is wide, but further findings are required.",
    ],
    (1, "No"): [
        "No, further findings are not required.",
        "No. There is insufficient evidence of a block.",
        "No. No further findings are required.",
    ],
    (2, LONG_PR): [
        f"{LONG_PR}.",
        f"**{LONG_PR}**",
        f"* {LONG_PR.lower()}",
        f"The criterion to evaluate is: {LONG_PR}",
        f"One should evaluate the {LONG_PR.lower()}, as it defines the block.",
        f"{LONG_PR}, not {CREEPING_PR.lower()}.",
        f"{LONG_PR}\n\n{CREEPING_PR} would point to Wenckebach.",
        f"- {CREEPING_PR}: incorrect\n- {LONG_PR}: correct",
        f"Options:\n- Presence of a U wave\n- {LONG_PR}\n- {CREEPING_PR}\n- {DEEP_Q}\n- {TALL_R}"
        f"\n\n{LONG_PR}",
        "Option 2",
    ],
    (2, CREEPING_PR): [CREEPING_PR.lower(), f"Answer: {CREEPING_PR}."],
    (2, DEEP_Q): [
        "Deep Q waves without an R wave in leads II, III and aVF",
        "Presence of deep Q waves without an R wave in leads",
    ],
    (2, TALL_R): ["R wave in lead aVL >1.1 mV."],
    (4, "Lead V1", "Lead V2"): [
        "Lead V1, Lead V2",
        "V1 V2",
        "V1-V2",
        "V1–V2",
        "V1-2",
        "V1, V2.",
        "v2/v1",
        "-V1, -V2",
        "Lead V1; V2",
        "ads V1, V2",
        "Leads V1 and V2",
        "- Lead V1\n- Lead V2",
        "- Lead V1: an rSR'\n- Lead V2: an rSR'\n- Lead V3: normal",
        "Lead V1 (rSR'), Lead V2 (rSR')",
        '["Lead V1", "Lead V2"]',
        "V1 and V2, but not V3",
        "V1 and V2 show it; V3 does not.",
        "I see it in V1 and V2.",
        "I think it is V1, V2",
        "Lead V1, Lead V2\n\nThe R wave in lead aVL is small.",
        "Lead V3 is smooth.\nAnswer: V1, V2",
        "C, D",
    ],
    (4, "Lead V1", "Lead V2", "Lead V3"): ["V1-V3", "leads V1 through V3"],
    (4, "Lead I", "Lead aVL"): ["I, aVL", "I and AVL", "Leads I and aVL.", "I aVL", "I\naVL"],
    (4, "Lead V2"): ["Lead V2, not lead V1", "Not V1. V2."],
    (4, "Lead V1", "Lead V6"): ["V1 and V6"],
    (5, "Lead V5"): ["V5", "Lead V5 is taller than that.", "V5, not V6"],
    (6, "[1.12s - 1.24s]"): [
        "1.12s - 1.24s",
        "- [1.12s - 1.24s]",
        "[1.12s - 1.24s].",
        "[1.12s-1.24s]",
        "[ 1.12 s – 1.24 s ]",
        "1.12 to 1.24 seconds",
        "1120-1240 ms",
        "The P wave lies between 1.12 and 1.24 s.",
    ],
    (6, "[5.62s - 5.80s]"): ["5.62-5.8"],
    (7, "[3rd QRS wave - 4th QRS wave]"): ["3rd QRS wave - 4th QRS wave.", "3rd-4th"],
    (8, "[200ms - 210ms]"): [
        "200ms - 210ms",
        "200-210ms",
        "- [200ms - 210ms].",
        "0.20-0.21 s",
        "Normal is 120-200 ms. This one falls in 200-210 ms.",
    ],
    (8, "Above 240ms"): ["[Above 240ms]", ">240 ms", "> 240ms", "more than 240 ms."],
    (8, "200-220 ms"): ["200-220 ms"],
    (9, "[-90 degrees - -60 degrees]"): ["-90 degrees - -60 degrees", "−90° to −60°", "-90--60"],
    (9, "[-90 degrees - 60 degrees]"): ["-90 to +60 degrees"],
    (9, "[60 degrees - 90 degrees]"): ["- 60-90 degrees"],
    (10, "SB(sinus bradycardia)"): [
        "B",
        "(B)",
        "**B**",
        "b\n",
        "This is a slow ECG. Answer: B",
        "The correct option is B.",
        "A slow rhythm is seen on this ECG.\nB. SB(sinus bradycardia)",
    ],
    (10, "RBBB"): ["Answer: D (RBBB)", "D) RBBB", "I would choose D because V1 has an rSR'."],
    (10, "AF(atrial fibrillation)"): ["The ECG shows atrial fibrillation."],
}
QUESTIONS = [
    YES_NO,
    DECISION,
    CRITERION,
    NO_CREEPING,
    LEADS,
    ONE_LEAD,
    WAVE,
    BEATS,
    PR,
    AXIS,
    LETTERED,
]

UNREADABLE = [
    *[
        (YES_NO, reply)
        for reply in (
            "",
            "Not sure",
            "Normal ECG",
            "None",
            "Yes or no",
            "Yes/No",
            "Yes and no.",
            "- Yes\n- No",
            "No P waves are seen.",
            "Yesterday's eyes",
            "Answer: Yes\nAnswer: No",
            "I cannot say yes.",
            "Yes?",
            "Maybe yes",
            "<think>Yes",
            "A long look is needed.",
            "- P waves: Yes\n- Wide QRS: No",
            "B. Yes",
        )
    ],
    (DECISION, "No further findings are required"),
    (DECISION, "Yes, but further findings are required."),
    (CRITERION, f"{LONG_PR} or {CREEPING_PR}"),
    (CRITERION, f"- {LONG_PR}\n- {DEEP_Q}"),
    (CRITERION, f"It is not {LONG_PR.lower()}."),
    (CRITERION, f"Check these:\n1. {LONG_PR}: it shows a block.\n2. R wave in lead"),
    (CRITERION, f"Check these:\n1. A long QT\n2. {LONG_PR}\n3. A delta wave"),
    (CRITERION, "Absence of a U wave"),
    (CRITERION, "Presence of"),
    (CRITERION, "R wave in lead aVL < 1.1mV"),
    (CRITERION, "R wave in lead aVL > 1.15mV"),
    (NO_CREEPING, CREEPING_PR),
    (NO_CREEPING, "Presence of a U wave inversion"),
    (LEADS, "I cannot tell."),
    (LEADS, "V1 or V2"),
    (LEADS, "Not lead V1"),
    (LEADS, "V1 has an rSR' and V2 has a small r."),
    (ONE_LEAD, "V5 and V6"),
    (WAVE, "[0.50s - 0.62s], [1.12s - 1.24s]"),
    (PR, "About 205 ms"),
    (LETTERED, "Answer: Cannot tell"),
    (LETTERED, "There is no atrial fibrillation on this ECG."),
    (LETTERED, "A or B"),
]


@pytest.mark.parametrize(
    ("question", "reply", "choice"),
    [
        (QUESTIONS[index], reply, tuple(choice))
        for (index, *choice), replies in READABLE.items()
        for reply in replies
    ],
)
def test_reads_what_a_person_would(question, reply, choice):
    assert read_reply(reply, question).choice == choice


@pytest.mark.parametrize(("question", "reply"), UNREADABLE)
def test_never_guesses(question, reply):
    assert read_reply(reply, question).choice is None


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        ("Yes", "exact"),
        ("It is long. Answer: yes", "marked"),
        ("Yes, it is long.", "first"),
        ("It is long. Yes.", "last"),
        ("Let me see.\nYes\nIt is long.", "own line"),
        ("It is long, so yes, clearly.", "only one named"),
        (" ", "empty"),
        ("Yes. Wait, that is wrong. No.", "corrected"),
        ("Yes. Wait, that is wrong.", "retracted"),
        ("Hello", "no option"),
        ("Yes.\nHmm.\n\nNo.", "conflicting"),
    ],
)
def test_names_the_rule(reply, rule):
    assert read_reply(reply, YES_NO).rule == rule


def test_cut_off_prose_gives_one_option_only_if_its_first_sentence_does():
    question = Question("Which rate?", ("slow", "normal", "fast"))
    answer, reasons = "The rate is slow.", " ".join(["The beats lie far apart on the strip."] * 4)
    assert read_reply(f"{answer} {reasons} And yet", question).choice == ("slow",)
    assert read_reply(f"{reasons} {answer} And yet", question).rule == "unfinished"
    assert read_reply(f"{reasons} {answer[:-1]}", question).choice == ("slow",)


def _misread(groups, *, may_be_unparsed=False):
    readings = (
        (reply, read_reply(reply, question).choice, (choice,) if type(choice) is str else choice)
        for question, choice, replies in groups
        for reply in replies
    )
    return [
        (reply, read)
        for reply, read, choice in readings
        if read != choice and (read or not may_be_unparsed)
    ]


def test_reads_wordy_replies():
    assert _misread(wordy_replies.READABLE) == []


def test_never_misreads_a_wordy_reply():
    assert _misread(wordy_replies.HARD, may_be_unparsed=True) == []
    assert _misread((asked, None, replies) for asked, replies in wordy_replies.UNREADABLE) == []


@pytest.mark.parametrize(
    ("reply", "choice"),
    [
        ("Leads II and aVF", "Leads II and aVF"),
        ("aVF, II", "Leads II and aVF"),
        ("Answer: leads II, III, and aVF. V1 is flat.", "Leads II, III and aVF"),
        ("The waves are inverted in V1-V3.", "Leads V1, V2 and V3"),
        ("Only lead III", "Lead III"),
        ("Option B", "Leads II and aVF"),
        ("II, III, aVF, V6", "II, III, aVF, V6"),
        ("Leads II and aVF, or lead III", None),
    ],
)
def test_a_list_of_leads_is_named_by_the_same_leads_and_no_others(reply, choice):
    options = ("Leads II, III and aVF", "Leads II and aVF", "Lead III", "Leads V1, V2 and V3")
    assert read_reply(reply, Question("Which list?", options)).choice == (choice and (choice,))


def test_case_tells_two_morphologies_apart():
    question = Question("Which?", ("A qR pattern", "A QR pattern"))
    assert read_reply("A QR pattern.", question).choice == ("A QR pattern",)
    assert read_reply("A qR pattern.", question).choice == ("A qR pattern",)


@pytest.mark.parametrize("reply", ["Answer: {}\nSurely.", "{}: it fits.", "{} is the answer."])
def test_an_option_may_hold_a_marker_word(reply):
    question = Question("Which?", ("Rapid ventricular response", "A pause"))
    assert read_reply(reply.format(question.options[0]), question).choice == question.options[:1]


def test_a_report_affirms_only_what_it_does_not_deny():
    question = Question("", ("AF", "LVH", "LBBB", "PVC"), multiple=True)
    report = "AF with one PVC. No sign of ischaemia, LVH, or LBBB."
    assert affirmed_in(report, question) == {"AF", "PVC"}


def test_a_model_stuck_in_a_loop_is_still_read():
    assert read_reply("Yes. " * 50_000, YES_NO).choice == ("Yes",)


@given(
    st.sampled_from(QUESTIONS).flatmap(lambda q: st.tuples(st.just(q), st.sampled_from(q.options))),
    st.sampled_from(["{}", "**{}**", "- {}", "`{}`", '"{}"', "{}.", " {} "]),
    st.sampled_from(["{}", "Answer: {}", "{}\n\nThat is what I see.", "I looked closely.\n\n{}"]),
    st.sampled_from(["", "<think>Yes or no? V1? 200-210ms?</think>\n"]),
)
def test_dress_never_changes_the_choice(asked, dress, frame, thinking):
    question, option = asked
    reply = thinking + frame.format(dress.format(option))
    assert read_reply(reply, question).choice == (option,)


@given(st.sampled_from(QUESTIONS), st.text() | st.text("ABV1 2-.,:\n[]()YesNo*Isms", max_size=30))
def test_any_text_gives_a_reading(question, reply):
    reading = read_reply(reply, question)
    assert reading.choice is None or len(reading.choice) == 1 or question.multiple


# Replies that SmolVLM-256M-Instruct gave, each put to a question of the same kind.
@pytest.mark.parametrize(
    ("question", "reply", "choice"),
    [
        (YES_NO, "- Yes.", ("Yes",)),
        (LEADS, "-V1, -V2, -V3", ("Lead V1", "Lead V2", "Lead V3")),
        (LEADS, "-V3, -V4, -V1", ("Lead V1", "Lead V3", "Lead V4")),
        (LEADS, "- Lead I", ("Lead I",)),
        (PR, "[240ms - 230ms]", ("[240ms - 230ms]",)),
        (WAVE, "- [3.08s - 3.40s]", ("[3.08s - 3.40s]",)),
        (CRITERION, "- Progressive prolongation of the PR interval", (CREEPING_PR,)),
        (NO_CREEPING, "- Progressive prolongation of the PR interval", None),
        (CRITERION, "-Goldberger's and Marriott's.", None),
        (CRITERION, "- P-QRS\n- P-QRS\n- P-QRS\n- P-QRS\n- P-QRS\n- P", None),
        (CRITERION, "[60 bpm - 70 bpm]", None),
        (CRITERION, "-1.", None),
        (CRITERION, "Right.", None),
    ],
)
def test_real_replies_of_a_small_model(question, reply, choice):
    assert read_reply(reply, question).choice == choice
