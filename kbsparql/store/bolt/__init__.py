"""Property-graph databases, reached over Bolt."""
