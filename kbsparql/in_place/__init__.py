"""Training and answering on a store that is never copied."""
