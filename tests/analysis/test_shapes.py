import numpy as np
import pytest

from ecgeval.analysis.shapes import measure_shapes


def measured(corners, offset=0.0, t_mv=0.3):
    """A complex through (ms, mV) corners that starts at sample 100, and a T wave after it."""
    times, levels = np.array([(0, 0), *corners, (200, corners[-1][1]), (280, t_mv), (360, 0)]).T
    signal = np.interp(np.arange(-200, 600, 2), times, levels)[None] + offset
    end = 100 + corners[-1][0] // 2
    return measure_shapes(signal, np.array([[100, end]]), np.array([[200, 280]])).at(0).at([0])


@pytest.mark.parametrize(
    ("corners", "pattern"),
    [
        ([(10, -0.1), (40, 1), (80, 0)], "qR"),
        ([(16, 0.2), (50, -1), (90, 0)], "rS"),
        ([(40, -1), (90, 0)], "QS"),
        ([(16, 0.3), (40, -0.4), (90, 1), (130, 0)], "rsR′"),
        ([(40, 1), (70, 0.8), (100, 1), (150, 0)], "notched R"),
        ([(10, -0.01), (40, 1), (80, 0)], "R"),
        # Running into a shifted ST segment makes no extra wave.
        ([(16, 0.2), (50, -1), (90, 0.25)], "rS"),
        ([(40, 1), (90, -0.2)], "R"),
        ([(40, -1), (90, 0.25)], "QS"),
        ([(10, -0.1), (90, 0.6)], "qR"),
    ],
)
def test_patterns(corners, pattern):
    assert measured(corners).pattern(0) == pattern


@pytest.mark.parametrize("offset", [0, -3])
def test_sizes_count_from_the_level_before_the_qrs(offset):
    shapes = measured([(16, -0.2), (32, 0), (50, 1.2), (70, 0), (90, -0.5), (120, -0.1)], offset)
    sizes = (shapes.q_mv, shapes.r_mv, shapes.s_mv, shapes.r2_mv, shapes.j_mv, shapes.t_mv)
    assert np.ravel(sizes) == pytest.approx([0.2, 1.2, 0.5, 0, -0.1, 0.3], abs=0.005)
    durations = (shapes.qrs_ms, shapes.q_ms, shapes.r_ms, shapes.r_peak_ms)
    assert np.ravel(durations) == pytest.approx([120, 32, 38, 50], abs=4)


def test_an_upright_t_on_a_depressed_st_segment_is_not_inverted():
    assert measured([(40, 1), (90, -0.3)], t_mv=0.15).t_mv == pytest.approx(0.15, abs=0.005)
    assert measured([(40, 1), (90, 0.2)], t_mv=-0.15).t_mv == pytest.approx(-0.15, abs=0.005)


def test_a_gap_inside_a_complex_leaves_it_unmeasured():
    signal = np.zeros((1, 400))
    signal[0, 120] = np.nan
    shapes = measure_shapes(signal, np.array([[100, 150]]), np.array([[0, 0]]))
    assert all(np.isnan(values).all() for values in shapes.arrays().values())
