"""The systems that are compared. Each learns and answers in child processes, on one thread."""
