"""The published results of RESCAL, one module a task."""
