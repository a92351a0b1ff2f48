"""Reading a drawn lead back out of its pixels."""

import cv2
import numpy as np

from ecgeval import Ecg
from ecgeval.ecg.leads import STANDARD_LEADS


def tones(seconds=10.0, rate=500, leads=STANDARD_LEADS, id="tones"):
    """Each lead is a different, lopsided wave, so none can pass for another or for its negative."""
    time = np.arange(round(seconds * rate)) / rate
    signal = [
        0.25 * np.sin(2 * np.pi * (0.7 + 0.19 * row) * time + row) + 0.08 * np.cos(5 * time)
        for row in range(len(leads))
    ]
    return Ecg(np.array(signal), rate, leads, id)


def trace(pixels, geometry, panel, reach_mv=0.5, step_s=0.01):
    """Times, and the voltage of the darkest ink at each."""
    times = np.arange(panel.start_s + 0.05, panel.end_s - 0.05, step_s)
    volts = np.arange(-reach_mv, reach_mv, 0.004)
    places = geometry.points(panel, times[:, None], volts[None, :]).astype(np.float32) - 0.5
    corners = places[[0, -1]][:, [0, -1]].reshape(4, 2)
    left, top = corner = np.floor(corners.min(axis=0)).clip(0)
    right, bottom = corners.max(axis=0) + 2
    # The grid is red, so the red channel holds only ink.
    area = pixels[int(top) : int(bottom), int(left) : int(right), 0].astype(np.float32)
    red = cv2.remap(area, places - corner, None, cv2.INTER_LINEAR)
    ink = np.maximum(red.min(axis=1, keepdims=True) + 40 - red, 0)
    return times, (ink * volts).sum(axis=1) / ink.sum(axis=1)


def tracing_errors(ecg, pixels, geometry, panel, **reach):
    """For each lead, the median distance in mV between its signal and what a panel shows."""
    times, volts = trace(pixels, geometry, panel, step_s=0.03, **reach)
    places = np.arange(ecg.signal.shape[1])
    expected = [np.interp(times * ecg.rate, places, signal) for signal in ecg.signal]
    return dict(zip(ecg.leads, np.median(np.abs(volts - expected), axis=1), strict=True))
