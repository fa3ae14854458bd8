"""Checking each change to a store before it commits."""
