"""Forked processes that run tasks within limits. They know nothing of SPARQL or of the model."""
