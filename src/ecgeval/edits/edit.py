"""Changing one quantity of an ECG."""

from ecgeval.ecg.value import Ecg
from ecgeval.edits.attempt import apply, attempt, require_room
from ecgeval.edits.quantities import quantity_named
from ecgeval.edits.source import EditSource
from ecgeval.support.errors import EcgevalError, RecordError


def edit(
    ecg: Ecg, quantity: str, value: float, *, territory: str | None = None, verify: bool = True
) -> Ecg:
    """Change one quantity of a 12-lead ECG to a value, and leave the rest alone.

    The result has the same length and rate, and its limb leads agree as well as before. Save it
    with `ecgeval.write_wfdb`.

    Args:
        ecg: A recording whose beats are all of one shape; for `pr` and `rate`, in sinus rhythm.
        quantity: `pr` or `qrs` in ms; `rate` in bpm; `axis` in degrees; `voltage`, the sum of S in
            V1 and R in V5 or V6, in mV; `st`, the J-point level that two leads of the territory
            reach, in mV; or `t`, the T peak that two leads of the territory fall to, in mV
            (negative for an inverted T).
        value: What it is to be.
        territory: For `st` and `t`: `anterior`, `inferior` or `lateral`.
        verify: Whether the analyser measures the result, and an edit is refused that misses its
            target or changes a finding that does not depend on the quantity.

    Raises:
        EcgevalError: The request is not valid, the record does not suit the edit, or the edit
            fails verification.

    Example:
        >>> import ecgeval
        >>> edited = ecgeval.edit(ecgeval.simulate_ecg().ecg, "pr", 240)
        >>> ecgeval.analyze(edited).findings["pr_long"].present
        True
    """
    chosen = quantity_named(quantity, territory)
    low, high = chosen.limits
    if not low <= value <= high:
        raise EcgevalError(
            f"cannot set the {chosen.label} to {value}",
            cure=f"Give a value from {low} to {high} {chosen.unit}.",
        )
    source = EditSource(ecg)
    require_room(source, chosen, value)
    if not verify:
        return apply(source, chosen, value)
    result = attempt(source, chosen, value)
    if result.fault:
        raise RecordError(
            f"the edit of the {chosen.label} to {chosen.describe(value)} {result.fault}",
            source=ecg.id or None,
            cure="Ask for a smaller change, or pass verify=False to have it all the same.",
        )
    return result.ecg
