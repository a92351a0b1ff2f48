"""The four benchmarks. They are handed model objects and never import one another."""
