from dataclasses import replace

from ecgeval.ecg.identity import signal_digest
from tests.ecg.made import made_ecg


def test_the_digest_follows_the_signal_and_not_how_it_is_spelt_or_named():
    ecg = made_ecg()
    assert signal_digest(replace(ecg, rate=500.0, id="other")) == signal_digest(ecg)
    others = [made_ecg(seed=1), replace(ecg, rate=250), replace(ecg, leads=ecg.leads[::-1])]
    assert len(set(map(signal_digest, [ecg, *others]))) == 4
