"""Running a SPARQL query in Oxigraph."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import pyoxigraph
from pyoxigraph import NamedNode, QuerySolution, Triple, Variable

from kbsparql.errors import QueryError

_NOT_CODE = re.compile(r"""<[^<>\s]*>|#[^\n]*|("{3}|'{3}|"|')(?:\\.|[^\\])*?\1""")


class Solutions(list[QuerySolution]):
    """The rows of a SELECT. `row["x"]` is a term, or None where ?x is unbound."""

    def __init__(self, variables: list[Variable], rows: Iterable[QuerySolution]) -> None:
        super().__init__(rows)
        self.variables = variables


QueryResult = Solutions | bool | list[Triple]


class MissingFunctionError(QueryError):
    def __init__(self, iri: str) -> None:
        super().__init__(f"The query calls <{iri}>, and there is no such function.")
        self.iri = iri


def _syntax_error(message: str, text: str, prefixes: dict[str, str]) -> QueryError:
    found = re.match(r"error at (\d+):(\d+): (.*)", message, re.DOTALL)
    if not found:
        return QueryError(f"The query is not valid SPARQL: {message}")
    line, column, expected = int(found[1]), int(found[2]), found[3]
    # The parser names the last of its many attempts, which is rarely the cause.
    code = _NOT_CODE.sub(" ", text)
    declared = {*prefixes, *re.findall(r"(?i)PREFIX\s+([\w.-]*):", code)}
    cause = ""
    if undeclared := [
        name for name in re.findall(r"(?<![\w:.-])([^\W\d_][\w-]*|):", code) if name not in declared
    ]:
        cause = f": the prefix {undeclared[0]}: is not declared"
    elif "contains a variable that is unbound" in expected:
        cause = ": SELECT names a variable that is not in GROUP BY"
    elif "overrides an existing variable" in expected:
        cause = ": AS names a variable that is already bound"
    elif "language tag parsing failed" in expected:
        cause = ': the language tag is not BCP 47. Match it with FILTER(LANG(?x) = "…")'
    elif expected == "expected CONSTRUCT":
        cause = ": expected SELECT, ASK, CONSTRUCT or DESCRIBE"
    return QueryError(f"The query has a syntax error at line {line}, near column {column}{cause}.")


def run_query(
    store: pyoxigraph.Store,
    text: str,
    prefixes: dict[str, str],
    functions: dict[NamedNode, Callable[..., Any]],
) -> QueryResult:
    """The whole result, which unlike Oxigraph's iterators may be handed to another thread."""
    result = None
    try:
        result = store.query(text, prefixes=prefixes, custom_functions=functions)
        if isinstance(result, pyoxigraph.QuerySolutions):
            return Solutions(result.variables, list(result))
        return bool(result) if isinstance(result, pyoxigraph.QueryBoolean) else list(result)
    except SyntaxError as error:
        raise _syntax_error(error.msg, text, prefixes) from None
    except (RuntimeError, OSError, ValueError) as error:
        if missing := re.match(r"The custom function <(.*)> is not supported", str(error)):
            raise MissingFunctionError(missing[1]) from None
        raise QueryError(f"The query failed: {error}") from None
    finally:
        del result  # or a traceback would keep it, to be dropped on another thread
