"""Writing predictions as RDF. No other code writes to a store."""
