"""The benchmark of validation."""
