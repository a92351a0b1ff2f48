"""`python -m perf [TOPIC...]` measures each target, and exits 1 if one is missed."""

import multiprocessing
import pkgutil
import sys
from pathlib import Path

from perf.harness import show_topic

modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
topics = [name for name in modules if name != "harness" and not name.startswith("_")]
if unknown := [topic for topic in sys.argv[1:] if topic not in topics]:
    sys.exit(f"No benchmark is called {unknown[0]!r}. Choose from: {', '.join(topics)}.")
print("| Figure | Measured | Target | Readings |\n|---|---|---|---|", flush=True)
statuses = []
for name in sys.argv[1:] or topics:
    # A process each, or one topic's models would count in the next one's peak memory.
    process = multiprocessing.get_context("spawn").Process(target=show_topic, args=(name,))
    process.start()
    process.join()
    statuses.append(process.exitcode)
sys.exit(any(statuses))
