"""SPARQL endpoints: a client that gives complete results, and the store and target built on it."""
