import csv
import io
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import ecgeval
from ecgeval import EcgevalError
from ecgeval.benchmarks.images.numbers import extract_number
from ecgeval.benchmarks.images.prompts import ImagePrompts
from ecgeval.benchmarks.images.question_table import load_table
from tests.benchmarks.images.files import panels_in_report, write_json, write_lines
from tests.rendering.tracing import tones

HEADER = ["picture", "question", "answer", "options", "tolerance", "patient_id"]
ROWS = [
    ["a.png", "Is it regular?", "yes", "", "", "p1"],
    ["b.png", "Which rhythm?", "AF, fast", "Sinus; AF, fast; Flutter", "", "p2"],
    ["a.png", "Which leads?", "V1;V2", "V1;V2;V3", "", "p1"],
    ["b.png", "Which leads?", "V3", "V1;V2;V3", "", "p2"],
    ["a.png", "How long is PR?", "160 ms", "NA", "2E+01", "p1"],
    ["b.png", "Cause?\nA. Cold\nB. Digoxin", "B", "", "", "p2"],
    ["b.png", "Describe the T waves.", "Tall and peaked", "", "", "p2"],
]
RIGHT = ["Yes.", "AF, fast", "V2, V1", "V3", "It is about 0.17 s.", "B", "They are peaked."]
WRONG = ["No", "Sinus", "V1", "V1, V3", "Answer: 181 ms", "A", "They are flat."]


class InTurn:
    """Gives the replies in the order of the rows."""

    takes, fingerprint = "picture", "1"

    def __init__(self, replies):
        self.replies, self.seen = iter(replies), []

    def reply(self, conversation):
        self.seen.append(conversation)
        return next(self.replies)


class Peaked:
    takes, fingerprint = "picture", "1"

    def reply(self, conversation):
        return json.dumps({"correct": "peaked" in json.loads(conversation.turns[1].text)["reply"]})


def table(folder, rows=ROWS, header=HEADER):
    for name in ("a.png", "b.png"):
        Image.new("RGB", (40, 20), "white").save(folder / name)
    with (folder / "questions.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return folder / "questions.csv"


@pytest.mark.parametrize(("replies", "accuracy"), [(RIGHT, 1), (WRONG, 0)])
def test_every_kind_of_question_is_graded(replies, accuracy, tmp_path):
    model, out = InTurn(replies), tmp_path / "run"
    scores = ecgeval.run_images(table(tmp_path), model=model, out=out, judge=Peaked())
    assert (scores.get("accuracy").value, scores.get("accuracy").n) == (accuracy, len(ROWS))
    assert scores.counts["unparsed"] == 0
    assert "PULSE" not in " ".join(scores.notes)
    assert ecgeval.score_images(out) == scores
    # A question is worded alike whether its answer has one option or two.
    assert model.seen[2].turns == model.seen[3].turns


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["a.png", "Which?", "C4", "A1;B2", "", ""], "line 3: its answer 'C4' is not among"),
        (["a.png", "Which?", "A1", "A1, B2", "", ""], "line 3: its options are"),
        (["a.png", "Rate?", "fast", "", "5", ""], "line 3: 'fast' with the tolerance"),
        (["a.png", "Rate?", "", "", "", ""], "line 3: it has no answer"),
        (["a.png", "Rate?", "NA", "NA", "NA", "NA"], "line 3: its answer is NA"),
        (["c.png", "Regular?", "no", "", "", ""], "has no picture for 1 item"),
        (ROWS[-1], "free text is graded by a judge"),
    ],
)
def test_a_fault_is_found_before_the_first_call(row, cause, tmp_path):
    with pytest.raises(EcgevalError, match=cause):
        ecgeval.run_images(table(tmp_path, [ROWS[0], row]), model=InTurn([]), out=tmp_path / "run")


@pytest.mark.parametrize(
    ("name", "takes", "cause"),
    [
        ("text.png", "picture", "is not a picture"),
        ("cut.png", "picture", "the picture is damaged"),
        ("cut.jpg", "picture", "the picture is damaged"),
        ("bad.hea", "picture", "the WFDB header is corrupt"),
        ("bad.hea", "signal", "the WFDB header is corrupt"),
        ("holter.hea", "picture", "has none of the twelve standard leads"),
    ],
)
def test_an_unreadable_file_is_found_before_the_first_call(name, takes, cause, tmp_path):
    ecgeval.write_wfdb(tones(seconds=1), tmp_path / "good")
    ecgeval.write_wfdb(tones(seconds=1, leads=("MLII",)), tmp_path / "holter")
    for text in ("text.png", "bad.hea"):
        (tmp_path / text).write_text("nonsense")
    for cut in (tmp_path / "cut.png", tmp_path / "cut.jpg"):
        Image.linear_gradient("L").save(cut)
        cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 3 // 4])
    rows = [[each, "Regular?", "yes"] for each in ("good.hea", name, name)]
    file, model = table(tmp_path, rows, ["path", "question", "answer"]), InTurn([])
    model.takes = takes
    with pytest.raises(EcgevalError, match=f"2 items.*line 3: .*{cause}.*--skip-missing"):
        ecgeval.run_images(file, model=model, out=tmp_path / "run")
    assert ecgeval.dry_run_images(file, model=model, skip_missing=True).calls == 1


def test_the_report_knows_where_the_leads_are_in_pictures_that_ecgeval_drew(tmp_path):
    for name in ("page", "cropped"):
        ecgeval.write_wfdb(tones(rate=100, id=name), tmp_path / "ecgs" / name)
    ecgeval.render_records(tmp_path / "ecgs", out=tmp_path / "drawn", layout="6x2", dpi=50, jobs=1)
    with Image.open(cropped := tmp_path / "drawn/cropped.png") as image:
        image.crop((0, 0, 300, 200)).save(cropped)
    (tmp_path / "a.json").write_text('{"geometry": [1, 2]}')
    names = ("drawn/page.png", "ecgs/page.hea", "drawn/cropped.png", "a.png")
    file = table(tmp_path, [[name, "Regular?", "yes"] for name in names], ["path", *HEADER[1:3]])
    ecgeval.run_images(file, model=InTurn(["Yes"] * 4), out=tmp_path / "run")
    assert panels_in_report(tmp_path / "run") == [0, 0, 12, 13]


def test_ones_and_zeros_answer_a_closed_question_and_count_in_an_open_one(tmp_path):
    rows = [
        ["A.PNG", "Is there AF?", "1"],
        ["C:\\scans\\b.png", "Is there AF?", "0"],
        ["a.png", "Paced?", "N"],
        ["a.png", "How many PVCs?", "1"],
    ]
    exam = ecgeval.open_exam("images", table(tmp_path, rows, HEADER[:3]))
    assert [prompt.solution for prompt in exam] == ["Yes", "No", "No", "1"]


def test_the_wording_does_not_tell_how_many_of_a_rows_own_options_are_right(tmp_path):
    rows = [["a.png", "Which?", "V1;V2", "V1;V2;V3"], ["b.png", "Which?", "II", "I;II;III"]]
    exam = ecgeval.open_exam("images", table(tmp_path, rows, HEADER[:4]))
    assert ["One or more" in prompt.conversation.turns[0].text for prompt in exam] == [True, True]


def test_a_workbooks_percentages_are_read_as_they_are_shown(tmp_path):
    table(tmp_path)
    sheet = (book := openpyxl.Workbook()).active
    for row in (HEADER, ["a.png", "PR?", 160, None, 0.1], ["a.png", "LVEF?", 0.55, None, 5]):
        sheet.append(row)
    sheet["E2"].number_format = sheet["C3"].number_format = "0%"
    book.save(tmp_path / "q.xlsx")
    exam = ecgeval.open_exam("images", tmp_path / "q.xlsx")
    replies = [("q/row 1", "175"), ("q/row 1", "177"), ("q/row 2", "52%")]
    assert [exam.grade(*each) for each in replies] == [1, 0, 1]


@pytest.mark.parametrize(
    ("answer", "tolerance", "gold", "width", "is_noted"),
    [
        ("1,125", "0,05", "1.125", 0.05, False),
        ("1.200 ms", "2,5", "1200 ms", 2.5, False),
        ("1,200 ms ± 0.5", "", "1200 ms", 0.5, False),
        ("1\u00a0200", "50", "1200", 50, False),
        ("1,200.5", "50", "1200.5", 50, False),
        ("1,200", "50", "1200", 50, True),
        ("1.200", "1.200", "1.2", 1.2, True),
    ],
)
def test_other_numbers_show_the_decimal_mark(
    answer, tolerance, gold, width, is_noted, tmp_path, caplog
):
    file = table(tmp_path, [["a.png", "RR?", answer, "", tolerance, "p1"]])
    (entry,) = load_table(file, ImagePrompts(), {}).entries
    assert (entry.answers, entry.tolerance) == ((gold,), width)
    assert (f"as {gold} (line 2)" in caplog.text) == is_noted


def test_accents_and_spaces_are_the_same_however_they_are_encoded(tmp_path):
    rows = [["a.png", "Cause?\nA.\u00a0Cold\nB.\u00a0Cafe\u0301", "Café", "", "", "p1"]]
    (entry,) = load_table(table(tmp_path, rows), ImagePrompts(), {}).entries
    assert (entry.form, entry.answers) == ("letter", (("Café",),))


@pytest.mark.parametrize(
    ("pixels", "kind"),
    [
        (np.array([[[0, 0, 0, 0], [0, 0, 0, 127]]], np.uint8), "PNG"),
        (np.array([[65535, 128 * 257]], np.uint16), "PNG"),
        (np.array([[65535, 128 * 257]], ">u2"), "TIFF"),
        (np.array([[1, 0.503]], np.float32), "TIFF"),
    ],
    ids=["transparent", "16 bits", "big-endian", "floats"],
)
def test_a_picture_is_sent_as_it_looks_on_white(pixels, kind, tmp_path):
    file = table(tmp_path, ROWS[:1])
    Image.fromarray(pixels).save(tmp_path / "a.png", kind)
    (prompt,) = ecgeval.open_exam("images", file)
    sent = Image.open(io.BytesIO(prompt.conversation.picture))
    assert np.asarray(sent.convert("L")).tolist() == [[255, 128]]


def test_a_scan_of_several_pages_is_refused(tmp_path):
    file, pages = table(tmp_path, ROWS[:1]), [Image.new("L", (4, 4)) for _ in range(2)]
    pages[0].save(tmp_path / "a.png", "TIFF", save_all=True, append_images=pages[1:])
    with pytest.raises(EcgevalError, match="has several pages"):
        ecgeval.open_exam("images", file)


def test_the_audit_finds_what_a_table_gives_away(tmp_path, cli):
    rows = [[f"{n}.png", f"Is sign {n % 2} there?", ("no", "yes")[n % 2]] for n in range(40)]
    rows += [["0.png", "Rate?", "60"], ["0.png", "Rate?", "90"]]
    file = table(tmp_path, rows, ["scan", "question", "answer"])
    scores = json.loads(cli("images", "audit", file, "--column", "picture=scan", "--json").out)
    assert [scores["scores"][0][key] for key in ("value", "n", "chance")] == [1, 40, 0.5]
    assert scores["counts"]["contradictions"] == 2
    assert "leave out 2 questions with no options" in " ".join(scores["notes"])


def test_a_table_is_refused_as_the_gold_of_predictions(tmp_path):
    replies = write_lines(tmp_path / "replies.jsonl", [{"id": "row 1", "text": "yes"}])
    with pytest.raises(EcgevalError, match="is a table of questions"):
        ecgeval.score_images(replies, gold=table(tmp_path))


def test_an_export_that_failed_can_be_made_again(tmp_path):
    file, out = write_json(tmp_path, "mmmu-ecg", 2), tmp_path / "out"
    max(tmp_path.glob("images/*/*.png")).write_text("no picture")
    with pytest.raises(EcgevalError, match="is not a picture"):
        ecgeval.export_exam("images", file, out=out)
    write_json(tmp_path, "mmmu-ecg", 2)
    assert sum(ecgeval.export_exam("images", file, out=out).values()) == 2


def test_a_row_with_a_signal_is_drawn_or_handed_over(tmp_path, cli):
    ecgeval.write_wfdb(tones(seconds=3), tmp_path / "r1")
    file = table(tmp_path, [["r1.hea", "Regular?", "yes"]], ["ECG", "question", "answer"])
    (model := InTurn(["Yes"])).takes = "both"
    ecgeval.run_images(file, model=model, out=tmp_path / "run", columns={"path": "ECG"})
    assert model.seen[0].picture.startswith(b"\x89PNG")
    assert model.seen[0].signal.duration_s == 3
    refusal = cli("images", "run", file, "--model", "baseline/random", "--dry-run")
    assert "--column picture=HEADING" in refusal.err


def test_semicolons_part_the_options_of_a_subset_and_one_with_none_is_refused(tmp_path):
    def row(id, question, answer):
        return {
            "id": id,
            "image": "a.png",
            "conversations": [{"value": question}, {"value": answer}],
        }

    table(tmp_path)
    rows = [row("1", "Which?\nOptions: sinus; fast, irregular; slow", "fast, irregular; slow")]
    file, model = write_lines(tmp_path / "own.jsonl", rows), InTurn(["fast, irregular; slow"])
    assert ecgeval.run_images(file, model=model, out=tmp_path / "a").get("accuracy").value == 1
    write_lines(file, [*rows, row("2", "What is the rhythm?", "sinus")])
    with pytest.raises(EcgevalError, match="item 2 lists no options"):
        ecgeval.run_images(file, model=InTurn([]), out=tmp_path / "b")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_photo_is_sent_upright_and_without_its_metadata(kind, tmp_path):
    photo, exif = Image.new("RGB", (64, 32), "white"), Image.Exif()
    photo.paste("black", (0, 0, 16, 32))
    exif[0x0112], exif[0x010E] = 6, "Jane Roe, bed 4"
    file = table(tmp_path, ROWS[:1])
    photo.save(
        tmp_path / "a.png", kind, exif=exif, **({"comment": "Jane Roe"} if kind == "JPEG" else {})
    )
    assert b"Jane Roe" in (tmp_path / "a.png").read_bytes()
    ecgeval.run_images(file, model=(model := InTurn(["Yes"])), out=tmp_path / "run")
    sent = Image.open(io.BytesIO(model.seen[0].picture))
    assert (sent.size, dict(sent.getexif())) == ((32, 64), {})
    assert sent.getpixel((16, 4))[0] < 50 < sent.getpixel((16, 60))[0]
    kept = [each.read_bytes() for each in (tmp_path / "run").rglob("*.*") if each.is_file()]
    assert not any(b"Jane Roe" in content for content in [model.seen[0].picture, *kept])


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("On this 12-lead ECG, lead V1 shows 160ms.", "160 ms"),
        ("At 75 bpm, PR is 0.16 s", "160 ms"),
        ("Four boxes of 40 ms. **Answer:** 160. Over 200 would be long.", "160 ms"),
        ("0,16 s", "160 ms"),
        ("1,200 ms", "1200 ms"),
        ("1,200.5 ms", "1200.5 ms"),
        ("Between 120 and 200 ms.", None),
        ("120-200 ms", None),
        ("It is more than 200 ms.", None),
        ("I cannot tell.", None),
        ("<think>150?</think><answer>160</answer> Normal is up to 200.", "160 ms"),
        ("RR is 800, so \\boxed{0.16\\text{ s}}", "160 ms"),
        ("PR -> 160", "160 ms"),
        ("\u201330", "-30 ms"),
        ("It is minus 30.", "-30 ms"),
        ("120\u2013200 ms", None),
        ("200 ms or more", None),
        ("In lead 2 it is unclear.", None),
    ],
)
def test_a_number_is_extracted_only_when_it_is_plain(reply, number):
    assert extract_number(reply, "ms").choice == (number and (number,))


@given(st.integers(-999, 999), st.sampled_from(["{}", "About {}.", "The answer is {}°, I think"]))
def test_a_number_survives_its_wording(number, wording):
    assert extract_number(wording.format(number), "").choice == (str(number),)


def test_a_task_is_built_from_labelled_photos_with_no_signals(tmp_path):
    exif, rows = Image.Exif(), []
    exif[0x010E] = "Jane Roe"
    for number in range(8):
        Image.new("RGB", (32, 16), (30 * number,) * 3).save(tmp_path / f"{number}.jpg", exif=exif)
        rows.append([f"{number}.jpg", ("af", "norm")[number // 4], f"p{number}"])
    manifest = table(tmp_path, rows, ["picture", "labels", "patient_id"])
    built = ecgeval.build_images(manifest, task="verify", out=tmp_path / "task", jobs=1)
    assert not any(b"Jane Roe" in file.read_bytes() for file in tmp_path.glob("task/**/*.jpg"))

    class ByShade(InTurn):
        def reply(self, conversation):
            is_af = Image.open(io.BytesIO(conversation.picture)).getpixel((0, 0))[0] < 105
            return "yes" if is_af == ("fibrillation" in conversation.turns[0].text) else "no"

    scores = ecgeval.run_images(built.file, model=ByShade([]), out=tmp_path / "run")
    assert (scores.get("accuracy").value, scores.get("accuracy").n) == (1, built.items)
    assert "PULSE" not in " ".join(scores.notes)


def test_chance_gives_each_question_its_own_commonest_answer(tmp_path):
    rows = [["a.png", "Is it regular?", answer, "", "", "p"] for answer in ["yes"] * 3 + ["no"]]
    rows += [["b.png", "Is it paced?", "no", "", "", "q"]] * 4
    model = InTurn(["Yes"] * 8)
    scores = ecgeval.run_images(table(tmp_path, rows), model=model, out=tmp_path / "run")
    assert scores.get("accuracy").chance == 7 / 8
