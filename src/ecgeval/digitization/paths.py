"""Which stroke is a row's own in each column: the cheapest path, by the Viterbi algorithm."""

from itertools import accumulate

import numpy as np

from ecgeval.digitization.arrays import Floats, Ints, Mask, Plane
from ecgeval.digitization.rows import Rows
from ecgeval.digitization.strokes import Strokes

#: Stands for the stroke of a column in which a row has none.
NO_INK = -1
_CANDIDATES = 5
# Costs for each millimetre along the row.
_GAP, _LOOSE, _FAR, _TAKEN = 1.0, 0.6, 0.7, 1.2
# Costs for each millimetre of a jump between strokes, and for entering or leaving a gap.
_JUMP, _BREAK = 1.5, 3.0


def follow(strokes: Strokes, usable: Mask, rows: Rows, restarts: Floats, px_per_mm: float) -> Ints:
    """Rows × columns: the index of a stroke, or `NO_INK`.

    A path may jump freely at the `restarts`, where one lead ends and the next begins.
    """
    candidates, distance = _nearest(strokes, usable, rows.baselines)
    is_real = candidates != NO_INK
    cost = (
        _FAR * np.minimum(distance / rows.spacing, 1) ** 2 + _LOOSE * strokes.is_loose[candidates]
    )
    cost = np.where(is_real, cost, np.inf)
    cost[..., -1] = _GAP
    # Columns × the previous choice × this choice × rows, which NumPy reduces fastest.
    by_choice = np.ascontiguousarray(candidates.swapaxes(1, 2))
    top, bottom = (edge.astype(np.float32)[by_choice] for edge in (strokes.top, strokes.bottom))
    jumps = np.maximum(top[1:, None] - bottom[:-1, :, None], top[:-1, :, None] - bottom[1:, None])
    jumps = jumps.clip(0, None, out=jumps) * np.float32(_JUMP)
    jumps[:, -1] = jumps[:, :, -1] = _BREAK * px_per_mm
    jumps[:, -1, -1] = 0
    for x in restarts:
        jumps[max(round(x) - 2, 0) : round(x) + 1] *= 0.1
    chosen = _cheapest(candidates, cost, jumps)
    # A tall wave that crosses the next row is not followed until that row's own line is taken.
    owner = np.full(len(strokes.column), -1)
    away = abs(strokes.centre[chosen] - rows.baselines)
    farthest_first = np.argsort(-away, axis=None)
    owner[chosen.flat[farthest_first]] = farthest_first % len(rows.baselines)
    is_lost = (chosen != NO_INK) & (owner[chosen] != np.arange(len(rows.baselines)))
    if is_lost.any():
        owners = owner[candidates]
        is_taken = is_real & (owners >= 0) & (owners != np.arange(len(rows.baselines))[:, None])
        chosen = _cheapest(candidates, cost + _TAKEN * is_taken, jumps)
    return chosen.T


def _nearest(strokes: Strokes, usable: Mask, baselines: Floats) -> tuple[Ints, Floats]:
    """Columns × rows × choices: the strokes nearest each baseline, and last `NO_INK`."""
    index = np.flatnonzero(usable)
    column = strokes.column[index]
    rank = np.arange(len(index)) - np.searchsorted(column, column)
    table = np.full((column[-1] + 2, rank.max() + 1), NO_INK)
    table[column, rank] = index
    top, bottom = strokes.top[table][:, None], strokes.bottom[table][:, None]
    distance = np.maximum(np.maximum(top - baselines[:, None], baselines[:, None] - bottom), 0)
    distance = np.where(table[:, None] == NO_INK, np.inf, distance)
    order = np.argsort(distance, axis=2)[..., :_CANDIDATES]
    one_more = ((0, 0), (0, 0), (0, 1))
    return (
        np.pad(np.take_along_axis(table[:, None], order, 2), one_more, constant_values=NO_INK),
        np.pad(np.take_along_axis(distance, order, 2), one_more),
    )


def _cheapest(candidates: Ints, cost: Floats, jumps: Plane) -> Ints:
    """Columns × rows: the stroke on each row's cheapest path."""
    totals = np.ascontiguousarray(cost.swapaxes(1, 2), np.float32)
    for jump, before, total in zip(jumps, totals[:, :, None], totals[1:], strict=False):
        total += np.minimum.reduce(jump + before)
    came_from = (jumps + totals[:-1, :, None]).argmin(axis=1)
    paths = []
    for row, last in enumerate(totals[-1].argmin(axis=0).tolist()):
        steps = came_from[::-1, :, row].tolist()
        paths.append(list(accumulate(steps, lambda at, step: step[at], initial=last))[::-1])
    return np.take_along_axis(candidates, np.transpose(paths)[..., None], 2)[..., 0]
