"""A chat model as a program, which needs nothing of ecgeval's and may have its own environment.

ecgeval reasoning run ptbxl --ecgs PTBXL --model "exec/python exec_program.py" --out run
"""

import base64
import json
import sys

import numpy as np


def answer(turns, picture, signal):
    """Put your own model here. `picture` is an image file's bytes, and `signal` is in mV."""
    options = [line[2:] for line in turns[-1]["text"].splitlines() if line.startswith("- ")]
    if options:
        return options[0]
    return f"I see {len(picture or b'')} bytes and {'no' if signal is None else len(signal)} leads."


def decoded(request):
    picture = signal = None  # As they stay under --control blind.
    if request["picture"]:
        picture = base64.b64decode(request["picture"])
    if ecg := request["signal"]:
        samples = np.frombuffer(base64.b64decode(ecg["samples"]), "<f4")
        signal = samples.reshape(len(ecg["leads"]), -1)  # At ecg["rate"] Hz.
    return request["turns"], picture, signal


def say(**message):
    print(json.dumps(message), flush=True)


if __name__ == "__main__":
    # Load the weights here, before the first line is printed. Change the fingerprint whenever the
    # model changes, or leave it out: a resumed run then checks its stored replies.
    say(ecgeval=1, takes="both", fingerprint="first-option-1", trained_on=[])
    for line in sys.stdin:
        request = json.loads(line)
        try:
            say(id=request["id"], reply=answer(*decoded(request)))
        except Exception as error:
            say(id=request["id"], error=repr(error))
