"""The SPARQL server: an HTTP front that hands each query to a process which it can end."""
