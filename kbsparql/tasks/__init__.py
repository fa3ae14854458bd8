"""What users ask of a model. Tasks return records of terms, and write nothing."""
