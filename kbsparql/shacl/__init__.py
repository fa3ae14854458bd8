"""SHACL: our findings as a validation report, and plausibility as a constraint in pySHACL."""
