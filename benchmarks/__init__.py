"""Benchmarks and experiments. Run them from the repository's root; they are no part of the package."""
