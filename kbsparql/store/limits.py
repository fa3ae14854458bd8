"""Limits on input, far above real use. Past them a parser would hang, or take the process down."""

STATEMENT_SIZE = 16_000_000  # Oxigraph's own buffer ends at 2**24 bytes
NESTING = 100  # of triple terms, which Oxigraph copies by recursion
SPARQL_NESTING = 200  # Oxigraph parses by recursion
JSON_NESTING = 500  # Oxigraph's time is cubic in it
XML_NESTING = 10_000  # and quadratic in this
CHAINED_TERMS = 1000  # Oxigraph follows them by recursion
XML_ENTITY_SIZE = 1_000_000
FETCHED_SIZE = 200_000_000
REPLY_SIZE = 1_000_000_000
UNPACKED_SIZE = 100_000_000
UNPACKED_RATIO = 500

STATEMENT_TOO_LONG = f"a statement or line is over the limit of {STATEMENT_SIZE // 10**6} MB"
