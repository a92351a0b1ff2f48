"""An encoder as a program, which needs nothing of ecgeval's and may have its own environment.

ecgeval embed DATA --model "exec/python exec_encoder.py" --out spread.parquet
"""

import base64
import json
import sys

import numpy as np


def embed(ecg):
    """Put your own model here. The signal is leads × samples in mV, at `ecg["rate"]` Hz."""
    signal = np.frombuffer(base64.b64decode(ecg["samples"]), "<f4").reshape(len(ecg["leads"]), -1)
    return np.nanstd(signal, axis=1).tolist()


if __name__ == "__main__":
    # Load the weights here, before the first line is printed. Vectors are cached under the
    # fingerprint, so change it whenever they do, or leave it out.
    print(json.dumps({"ecgeval": 1, "fingerprint": "lead-spread-1", "trained_on": []}), flush=True)
    for request in map(json.loads, sys.stdin):
        embeddings = [embed(ecg) for ecg in request["ecgs"]]
        print(json.dumps({"id": request["id"], "embeddings": embeddings}), flush=True)
