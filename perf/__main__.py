"""`python -m perf [TOPIC...]` measures each target, and exits 1 if one is missed."""

import importlib
import pkgutil
import sys
from pathlib import Path

from perf.harness import show

modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
topics = [name for name in modules if name != "harness" and not name.startswith("_")]
if unknown := [topic for topic in sys.argv[1:] if topic not in topics]:
    sys.exit(f"No benchmark is called {unknown[0]!r}. Choose from: {', '.join(topics)}.")
print("| Figure | Measured | Target | Readings |\n|---|---|---|---|")
met = [show(importlib.import_module(f"perf.{name}").measure()) for name in sys.argv[1:] or topics]
sys.exit(not all(met))
