"""The ECG with its waves and the evidence for its diagnoses marked."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ecgeval.analysis.result import NOTICE, Analysis
from ecgeval.analysis.trees import TREES
from ecgeval.ecg.value import Ecg
from ecgeval.paper.marks import Mark
from ecgeval.paper.pen import Pixels, draw_text
from ecgeval.paper.picture import Picture
from ecgeval.paper.render import render

_WAVE_COLOURS = {"P": "#009e73", "QRS": "#0072b2", "T": "#b87800"}
_EVIDENCE_COLOUR = "#8e44ad"
_TEXT_SIZE, _LINE_HEIGHT, _MARGIN = 22, 32, 24


def plot_analysis(ecg: Ecg, analysis: Analysis) -> Picture:
    """Waves are marked in one lead, and each finding behind a diagnosis where it is seen."""
    picture = render(ecg, layout="exam")
    picture = picture.marked([*_wave_marks(analysis), *_evidence_marks(analysis)])
    return captioned(picture, list(_caption_lines(analysis)))


def captioned(picture: Picture, lines: list[str]) -> Picture:
    """The picture with lines of text beneath it."""
    caption = _caption(lines, picture.pixels.shape[1])
    return replace(picture, pixels=np.vstack([picture.pixels, caption]))


def _wave_marks(analysis: Analysis) -> Iterator[Mark]:
    waves = {lead: found for lead, found in analysis.delineation.leads.items() if found}
    for lead in ["II"] if "II" in waves else list(waves)[:1]:
        for wave in analysis.delineation.waves:
            yield Mark(wave.start_s, wave.end_s, [lead], wave.kind, _WAVE_COLOURS[wave.kind])


def _evidence_marks(analysis: Analysis) -> Iterator[Mark]:
    chains = (each.chain for each in analysis.diagnoses.values() if each.present)
    for name in dict.fromkeys(name for chain in chains for name, answer in chain if answer):
        finding = analysis.findings[name]
        if finding.span:
            yield Mark(*finding.span, finding.leads, name, _EVIDENCE_COLOUR)


def _caption_lines(analysis: Analysis) -> Iterator[str]:
    yield f"{analysis.id}: {analysis.summary()}"
    for name, diagnosis in analysis.diagnoses.items():
        if diagnosis.present:
            yield f"{TREES[name].title}: {diagnosis.path}"
    for warning in analysis.warnings:
        yield f"Warning: {warning}"
    yield NOTICE


def _caption(lines: list[str], width: int) -> Pixels:
    pixels = np.full((_MARGIN + _LINE_HEIGHT * len(lines), width, 3), 255, dtype=np.uint8)
    for number, line in enumerate(lines, 1):
        draw_text(pixels, line, (_MARGIN, number * _LINE_HEIGHT), _TEXT_SIZE)
    return pixels
