"""Files and stores behind one protocol."""
