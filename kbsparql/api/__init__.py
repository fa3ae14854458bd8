"""The public names, which `kbsparql` exports."""
