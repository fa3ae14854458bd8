"""Writing predictions as RDF, and keeping their runs and reviews. No other code writes those to a store."""
