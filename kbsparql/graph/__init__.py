"""A graph as integers: its links, its terms and its types."""
