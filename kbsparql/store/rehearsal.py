"""Evaluating a WHERE in a store as a change would leave it, without copying the store."""

import uuid
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode

from kbsparql import terms
from kbsparql.store import sparql_errors
from kbsparql.store.change import Change
from kbsparql.store.operations import Modify
from kbsparql.store.transaction import run_script, script_of

_NOTE = NamedNode(terms.KB + "note")
_NOTHING = NamedNode(uuid.uuid4().urn)  # neither a graph nor a value of any store


def rows_after(
    store: pyoxigraph.Store,
    change: Change,
    operation: Modify,
    functions: dict[NamedNode, Any],
    **options: Any,
) -> list[dict[str, Any]]:
    """From a transaction that is made to fail."""
    names = sorted(operation.variables)
    rows = []

    def note(*values: Any) -> None:
        rows.append({name: None if it == _NOTHING else it for name, it in zip(names, values, strict=True)})

    prologue, dataset, pattern = operation.where
    values = ", ".join(f"COALESCE(?{name}, {_NOTHING})" for name in names)
    graph = f"WITH {operation.default_graph}" if operation.default_graph else ""
    where = f"{{ {pattern} BIND({_NOTE}({values}) AS ?v{uuid.uuid4().hex}) }}"
    operations, own = script_of(store, *change)
    operations += f"{graph} INSERT {{}} {dataset} WHERE {where}", f"DROP GRAPH {_NOTHING}"
    try:
        run_script(store, prologue + " " + ";\n".join(operations), functions | own | {_NOTE: note}, **options)
    except (RuntimeError, OSError, ValueError) as error:
        if _NOTHING.value not in str(error):
            raise sparql_errors.failure(error) from None
    return rows
