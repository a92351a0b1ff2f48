"""The network's inner layers, as an embedding."""

import numpy as np

from ecgeval.analysis.waves.model import run_network
from ecgeval.analysis.waves.preparation import RATE, TOKEN, Floats
from ecgeval.analysis.waves.windows import windows
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.support.errors import RecordError


def inner_tokens(ecg: Ecg) -> Floats:
    """Tokens × channels, one token for each 256 ms that has a signal.

    The channels are those of three layers that all leads share, then those of each standard lead's
    own last layer, which are zero for a lead that is absent or flat.

    Raises:
        RecordError: Every lead is flat or missing.
    """
    parts = []
    for window in windows(ecg):
        _, _, shared, own = run_network(window)
        by_lead = np.zeros((len(own), len(STANDARD_LEADS), own.shape[2]), np.float32)
        for row, lead in enumerate(window.leads):
            if lead in STANDARD_LEADS:
                by_lead[:, STANDARD_LEADS.index(lead)] = own[:, row]
        first, last = (round((time - window.start_s) * RATE / TOKEN) for time in window.core_s)
        parts.append(np.hstack([shared, by_lead.reshape(len(own), -1)])[first : max(last, 1)])
    if not parts:
        raise RecordError(
            "every lead is flat or missing", source=ecg.id or None, cure="Leave the record out."
        )
    return np.concatenate(parts)
