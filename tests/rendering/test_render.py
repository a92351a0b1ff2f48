import io
import json
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, PdfParser

import ecgeval
from ecgeval import Ecg, EcgevalError
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.rendering.arrange import arrange
from ecgeval.rendering.encoding import encode_png, open_picture
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.layouts import LAYOUTS
from ecgeval.rendering.marks import Mark
from ecgeval.rendering.pen import draw_text
from ecgeval.rendering.photos import compact
from ecgeval.rendering.pose import posed
from ecgeval.rendering.style import EFFECTS, Style
from tests.rendering.tracing import tones, trace, tracing_errors

OUR_LAYOUTS = [name for name in LAYOUTS if name != "ecg-plot"]
ECG = tones()


def decoded(content):
    return np.array(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize(
    "options",
    [
        *({"layout": layout} for layout in OUR_LAYOUTS),
        {"order": "cabrera", "speed": 50, "gain": 20, "dpi": 150},
        {"layout": "6x2", "start": 3, "speed": 50, "grid": "none"},
        {"wear": "scan", "seed": 1},
        {"wear": "photo", "seed": 2},
        {"wear": "photo", "seed": 3, "layout": "exam"},
        {"wear": "rotation=3,perspective=3", "layout": "12x1"},
    ],
    ids=str,
)
def test_tracing_the_picture_by_its_sidecar_recovers_every_lead(options):
    picture = ecgeval.render(ECG, names=False, **options)
    geometry = Geometry.from_json(json.loads(json.dumps(picture.sidecar()))["geometry"])
    pixels = decoded(picture.png())
    assert geometry == picture.geometry
    assert pixels.shape == (geometry.height, geometry.width, 3)
    for panel in geometry.panels:
        errors = tracing_errors(ECG, pixels, geometry, panel)
        assert errors[panel.lead] < 0.008, panel
        assert errors["V6" if panel.lead == "I" else "I"] > 0.05


@pytest.mark.parametrize("order", ["standard", "cabrera"])
@pytest.mark.parametrize("layout", OUR_LAYOUTS)
def test_each_lead_appears_once_under_its_own_name(layout, order):
    named, nameless = (
        ecgeval.render(ECG, layout=layout, order=order, names=names, grid="none", dpi=100)
        for names in (True, False)
    )
    panels = named.geometry.panels
    assert sorted(p.lead for p in panels if not p.is_rhythm_strip) == sorted(STANDARD_LEADS)
    expected, style = nameless.pixels.copy(), named.style
    for panel in panels:
        is_inverted = order == "cabrera" and panel.lead == "aVR"
        assert panel.sign == (-1 if is_inverted else 1)
        at = (
            np.array([panel.x, panel.baseline])
            + np.array(style.plan.name_offsets[0]) * style.px_per_mm
        )
        assert panel.top < at[1] < panel.bottom
        name = "-aVR" if is_inverted else panel.lead
        draw_text(expected, name, tuple(at), style.plan.name_size * style.px_per_mm)
    assert cv2.absdiff(expected, named.pixels).max() <= 1
    assert (named.pixels != nameless.pixels).any()


def test_a_name_steps_aside_from_a_tall_wave():
    signal = np.zeros((12, 5000))
    signal[1, 50:70] = 2
    named, nameless = (ecgeval.render(Ecg(signal, 500), names=names) for names in (True, False))
    lead_ii = named.geometry.panels[1]
    start = np.s_[round(lead_ii.top) : round(lead_ii.bottom), : round(lead_ii.x) + 200]
    rows = np.flatnonzero((named.pixels[start] != nameless.pixels[start]).any(axis=(1, 2)))
    assert lead_ii.top + rows.min() > lead_ii.baseline


def test_pages_follow_the_clinical_order_and_timing():
    panels = ecgeval.render(ECG, layout="3x4+3", order="cabrera").geometry.panels
    assert " ".join(p.name for p in panels) == "aVL I -aVR II aVF III V1 V2 V3 V4 V5 V6 V1 II V5"
    assert [(p.start_s, p.end_s) for p in panels[::3]] == [
        (0, 2.5), (2.5, 5), (5, 7.5), (7.5, 10), (0, 10)
    ]  # fmt: skip


@pytest.mark.parametrize(("layout", "dpi"), [("3x4", 200), ("3x4", 300), ("exam", None)])
def test_a_large_square_is_5_mm_and_the_pulse_is_1_mv(layout, dpi):
    picture = ecgeval.render(replace(ECG, signal=ECG.signal * 0), layout=layout, dpi=dpi)
    geometry, panel = picture.geometry, picture.geometry.panels[0]
    mm = Image.open(io.BytesIO(picture.png())).info["dpi"][0] / 25.4
    green = picture.pixels[round(geometry.grid[3] - 7.5 * mm), round(panel.x) :, 1]
    lines = np.flatnonzero(np.diff((green < 185).astype(int)) == 1)[3:-3]
    assert np.diff(lines).mean() / mm == pytest.approx(5, abs=0.01)
    assert (geometry.px_per_s * 0.2, geometry.px_per_mv * 0.5) == pytest.approx((5 * mm,) * 2, 1e-3)
    column = picture.pixels[: round(panel.bottom), round(panel.x - 6 * mm), 0]
    assert panel.baseline - np.argmin(column) == pytest.approx(10 * mm, abs=1.5)


def test_the_exam_layout_has_one_fine_time_axis_and_gives_tall_waves_room():
    tall = replace(tones(seconds=14), signal=tones(seconds=14).signal * 15 + 4)
    picture = ecgeval.render(tall, layout="exam")
    assert picture.warnings == ()
    assert len({picture.locate(lead, 12.5)[0] for lead in STANDARD_LEADS}) == 1
    assert picture.locate("V6", 1.01)[0] - picture.locate("I", 1)[0] >= 2 - 1e-9
    for panel, signal in zip(picture.geometry.panels, tall.signal, strict=True):
        assert panel.top < picture.locate(panel.lead, 0, signal.max())[1]
        assert picture.locate(panel.lead, 0, signal.min())[1] < panel.bottom


def test_a_spike_of_one_sample_keeps_its_height():
    signal = np.zeros((12, 10_000))
    signal[0, 1234] = 1.5
    picture = ecgeval.render(Ecg(signal, 1000), layout="3x4", names=False)
    x, y = picture.locate("I", 1.234, 1.5)
    ink = np.flatnonzero(picture.pixels[:, int(x) - 1 : int(x) + 2, 0].min(axis=1) < 160)
    assert ink[0] == pytest.approx(y, abs=1.5)


def test_missing_samples_and_leads_leave_gaps_and_are_reported():
    signal = ECG.signal[:8].copy()
    signal[0, 250:500], signal[1] = np.nan, np.nan
    picture = ecgeval.render(Ecg(signal, 500, (*STANDARD_LEADS[:7], "V4R")), names=False)
    (left, top), _, (right, bottom), _ = picture.geometry.spans("I", 0.52, 0.98)[0].astype(int)
    assert picture.pixels[top:bottom, left:right, 0].min() == 255
    assert picture.pixels[top:bottom, right : right + 20, 0].min() < 50
    assert picture.warnings == ("has no trace in II, V2, V3, V4, V5, V6", "has no place for V4R")


def test_what_does_not_fit_is_reported():
    long = tones(seconds=30)
    picture = ecgeval.render(replace(long, signal=long.signal * 10), layout="reasoning")
    assert picture.warnings == ("shows 0 to 10 s of 30 s", "cuts off tall waves in I, aVF, V1, V6")
    assert picture.locate("I", 11) is None


def test_a_short_record_still_shows_all_twelve_leads():
    picture = ecgeval.render(tones(seconds=4))
    assert {(p.start_s, p.end_s) for p in picture.geometry.panels[:12]} == {(0, 2.5)}
    assert picture.warnings == ()


def test_other_leads_are_drawn_by_the_exam_layout_alone():
    holter = tones(leads=("MLII", "CM5"))
    assert [p.name for p in ecgeval.render(holter, layout="exam").geometry.panels] == [
        "MLII",
        "CM5",
    ]
    with pytest.raises(EcgevalError, match="--layout exam"):
        ecgeval.render(holter)


@settings(max_examples=25)
@given(
    arrays(np.float32, st.tuples(st.just(12), st.integers(1, 40)), elements=st.floats(width=32)),
    st.sampled_from([3, 128.5, 500]),
    st.sampled_from(OUR_LAYOUTS),
)
def test_any_signal_can_be_drawn(signal, rate, layout):
    picture = ecgeval.render(Ecg(signal, rate), layout=layout, dpi=50)
    assert picture.pixels.shape == (picture.geometry.height, picture.geometry.width, 3)
    json.dumps(picture.sidecar(), allow_nan=False)


@given(st.integers(0, 10**6), st.floats(0, 3), st.sampled_from(["scan", "photo"]))
def test_wear_never_pushes_the_grid_out_of_the_picture(seed, strength, wear):
    style = Style(wear=wear, seed=seed, strength=strength)
    geometry = posed(arrange(ECG, style), style.effects(), seed)
    left, top, right, bottom = geometry.grid
    corners = geometry.warp(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]))
    assert (corners > -1e-6).all()
    assert (corners < np.array([geometry.width, geometry.height]) + 1e-6).all()


@pytest.mark.parametrize("effect", EFFECTS)
def test_each_effect_is_seeded_and_grows_with_strength(effect):
    def pixels(**options):
        return ecgeval.render(ECG, dpi=100, wear=effect, **options).pixels.astype(np.int16)

    clean, worn = pixels(strength=0), pixels()
    assert np.array_equal(clean, ecgeval.render(ECG, dpi=100).pixels)
    assert np.array_equal(worn, pixels())
    assert not np.array_equal(worn, pixels(seed=5))
    assert 0 < np.abs(worn - clean).mean() < np.abs(pixels(strength=3) - clean).mean()


def test_the_header_says_nothing_of_the_recording():
    def header(ecg, **options):
        return ecgeval.render(ecg, dpi=100, **options).pixels[:75]

    flat = replace(ECG, signal=ECG.signal * 0)
    assert np.array_equal(header(ECG, header=True), header(flat, header=True))
    assert not np.array_equal(header(ECG, header=True), header(ECG))
    assert b"fibrillation" not in ecgeval.render(replace(ECG, id="fibrillation")).pdf()


def test_every_format_holds_the_page_at_true_scale(tmp_path):
    picture = ecgeval.render(ECG)
    for name in ("page.png", "page.JPG", "page.pdf"):
        picture.save(tmp_path / name)
    for name in ("page.png", "page.JPG"):
        with Image.open(tmp_path / name) as image:
            assert image.size == (2200, 1700)
            assert image.info["dpi"] == pytest.approx((200, 200), abs=0.01)
    assert np.array_equal(decoded(picture.png()), picture.pixels)
    with PdfParser.PdfParser(str(tmp_path / "page.pdf")) as pdf:
        page = pdf.read_indirect(pdf.pages[0])
        sheet = pdf.read_indirect(page[b"Resources"][b"XObject"][b"Sheet"])
        rows = np.frombuffer(zlib.decompress(sheet.buf), np.uint8).reshape(1700, -1)[:, 1:]
    assert page[b"MediaBox"] == [0, 0, 11 * 72, 8.5 * 72]
    assert np.array_equal(rows.cumsum(axis=0, dtype=np.uint8).ravel(), picture.pixels.ravel())


def test_a_photo_is_compressed_once():
    picture = ecgeval.render(ECG, wear="photo", dpi=100)
    assert np.abs(decoded(picture.jpeg()).astype(int) - picture.pixels).mean() < 0.1


def test_compact_copies_are_small_and_a_drawing_keeps_its_fine_grid():
    clean, photo = (ecgeval.render(ECG, wear=wear) for wear in ("clean", "photo"))
    changes = np.maximum.reduce(
        cv2.split(cv2.absdiff(decoded(small := clean.compact()), clean.pixels))
    )
    assert changes.max() < 64
    assert (changes > 12).mean() < 0.03
    assert len(small) < len(clean.png()) / 4
    assert len(compact(photo.jpeg())) < len(photo.jpeg()) / 2


def test_the_compact_copy_of_a_transparent_picture_is_on_white():
    Image.new("RGBA", (8, 8)).save(file := io.BytesIO(), "PNG")
    assert decoded(compact(file.getvalue())).min() > 250


def test_an_oversized_picture_is_refused_from_its_header():
    content = bytearray(encode_png(np.zeros((1, 1, 3), np.uint8), 100))
    content[16:24] = (50_000).to_bytes(4) * 2
    content[29:33] = zlib.crc32(content[12:29]).to_bytes(4)
    with pytest.raises(EcgevalError, match=r"big\.png.*pixels"):
        open_picture(bytes(content), "big.png")


@pytest.mark.parametrize("wear", ["clean", "rotation"])
def test_a_mark_colours_its_span_in_its_leads_and_nothing_else(wear):
    picture = ecgeval.render(ECG, wear=wear)
    marked = picture.marked([Mark(1, 1.5, ["II", "V1"], "P wave", "blue")])
    changed = (marked.pixels != picture.pixels).any(axis=2)

    def is_changed(panel, time):
        x, y = picture.geometry.points(panel, time, -0.7)
        return changed[int(y), int(x)]

    for panel in picture.geometry.panels:
        assert is_changed(panel, panel.start_s + 1.25) == (panel.lead == "II")
        assert not is_changed(panel, panel.start_s + 1.6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "3x5"}, "Did you mean '3x4'"),
        ({"wear": "foto"}, "Did you mean 'photo'"),
        ({"wear": "blur=lots"}, "from 0 to 3"),
        ({"speed": float("nan")}, "--speed"),
        ({"dpi": 100_000}, "--dpi"),
        ({"start": 10}, "earlier --start"),
        ({"layout": "reasoning", "speed": 50}, "no choice of speed"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(EcgevalError, match=message):
        ecgeval.render(ECG, **options)


@pytest.fixture
def published(test_data):
    ecg = ecgeval.read(test_data / "ptbxl/records500/00000/00040_hr.hea")
    return ecg, decoded((test_data / "pictures/00040_hr.ecg-plot.png").read_bytes())


def test_the_reasoning_layout_matches_the_published_picture(published):
    ecg, theirs = published
    ours = ecgeval.render(ecg, layout="reasoning")
    assert ours.pixels.shape == theirs.shape == (1003, 2072, 3)
    grid_alone = np.s_[900:965, 70:1000]
    assert np.abs(ours.pixels[grid_alone].astype(int) - theirs[grid_alone]).mean() < 2
    for panel in ours.geometry.panels:
        drawn, expected = (trace(p, ours.geometry, panel, 1.7)[1] for p in (ours.pixels, theirs))
        assert np.quantile(np.abs(drawn - expected), 0.75) < 0.0125  # Half a pixel.


def test_the_ecg_plot_layout_gives_the_published_pixels(published):
    ecg, theirs = published
    ours = ecgeval.render(ecg, layout="ecg-plot")
    assert ours.pixels.shape == theirs.shape
    assert (ours.pixels != theirs).any(axis=2).mean() < 0.001


def test_the_ecg_plot_layout_knows_where_its_leads_are():
    ecg = tones(seconds=12, rate=100)
    picture = ecgeval.render(ecg, layout="ecg-plot")
    for panel in picture.geometry.panels:
        errors = tracing_errors(ecg, picture.pixels, picture.geometry, panel, reach_mv=0.4)
        assert errors[panel.lead] < 0.0125
