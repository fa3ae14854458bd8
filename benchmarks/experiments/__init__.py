"""The experiments that the thesis left undone. Each module gives the rows of one table."""
