"""The model inside SPARQL."""
