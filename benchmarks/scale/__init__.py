"""Time and memory on large graphs."""
