"""`baseline/rules`: the analyser as a chat model, with one module for each kind of question."""
