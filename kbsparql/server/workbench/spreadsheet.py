"""CSV files for a spreadsheet to open."""

import csv
import io
import math
from collections.abc import Iterable
from http import HTTPStatus

from kbsparql.display.cells import inert
from kbsparql.server.refusal import Refusal


def csv_file(
    headings: Iterable[str], rows: Iterable[Iterable[object]], most_bytes: float = math.inf
) -> bytes:
    """No cell of it is a formula."""
    body = io.BytesIO()
    # Without the byte order mark, Excel does not take the file for UTF-8.
    file = io.TextIOWrapper(body, "utf-8-sig", "replace", newline="", write_through=True)
    # All text is quoted, or a spreadsheet that splits at semicolons would start a cell inside it.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headings)
    for row in rows:
        writer.writerow(map(inert, row))
        if body.tell() > most_bytes:
            message = "The file would take over a quarter of the memory limit. Ask for less."
            raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, message)
    return body.getvalue()
