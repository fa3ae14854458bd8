"""Running the user's shapes on a source's triples."""

import functools
import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import rdflib
from pyoxigraph import BlankNode, Quad, Triple
from pyshacl.errors import ReportableRuntimeError
from pyshacl.graph_abstraction import DataGraph
from pyshacl.helper.path_helper import shacl_path_to_sparql_path
from pyshacl.shapes_graph import ShapesGraph
from pyshacl.validator import Validator
from rdflib import OWL, RDF, SH
from rdflib.paths import MulPath

from kbsparql import terms
from kbsparql.errors import KbsparqlError, SourceError, UsageError
from kbsparql.graph.names import Names
from kbsparql.model.trained import Trained
from kbsparql.shacl import component
from kbsparql.shacl.demands import TARGETS
from kbsparql.shacl.offline import OfflineGraph
from kbsparql.shacl.results import ShapeResult, ShapesReport
from kbsparql.store.opening import is_path, is_store_object
from kbsparql.store.remote.url import has_scheme
from kbsparql.store.source import Source

_log = logging.getLogger(__name__)


def _graph(quads: Iterable[Quad], name: str, blank_mark: str = "") -> rdflib.Graph:
    """blank_mark: keeps its blank nodes apart from those of another graph."""

    @functools.cache
    def convert(term: Any) -> Any:
        return terms.to_rdflib(BlankNode(blank_mark + term.value) if type(term) is BlankNode else term)

    graph, left_out = OfflineGraph(bind_namespaces="core"), 0
    for quad in quads:
        if isinstance(object := quad.object, Triple):
            left_out += 1
        else:
            graph.add((convert(quad.subject), convert(quad.predicate), convert(object)))
    if left_out:
        _log.warning(f"pySHACL does not see {left_out:,} triple(s) of {name}, whose objects are triples.")
    return graph


def _read(given: object) -> tuple[rdflib.Graph, Source]:
    if not (is_store_object(given) or (is_path(given) and not has_scheme(given))):
        raise UsageError("The shapes must be a local RDF file, an rdflib graph or a pyoxigraph.Store.")
    source = Source(given)
    shapes = _graph(source.facts(), source.name, "shape")
    if any((None, name, None) in shapes for name in (SH.js, SH.jsFunctionName, SH.jsLibrary)):
        raise UsageError(f"The shapes in {source.name} use SHACL-JS, which kbsparql does not run.")
    for other in sorted(map(str, shapes.objects(None, OWL.imports, unique=True))):
        if (rdflib.URIRef(other), None, None) not in shapes and other.rstrip("#") != str(SH).rstrip("#"):
            _log.warning(f"{source.name} imports <{other}>, which is not fetched. Shapes there do not run.")
    for shape in list(shapes.subjects(SH.target)):  # pySHACL would overlook one that has no type
        shapes.add((shape, RDF.type, SH.PropertyShape if (shape, SH.path, None) in shapes else SH.NodeShape))
    return shapes, source


def _has_targets(shapes: ShapesGraph) -> bool:
    named = any((None, target, None) in shapes.graph for target in TARGETS)
    return named or any(shape.implicit_class_targets() for shape in shapes.shapes)


def _result(report: rdflib.Graph, node: Any, shapes: ShapesGraph) -> ShapeResult:
    def term(name: rdflib.URIRef) -> Any:
        return None if (value := report.value(node, name)) is None else terms.from_rdflib(value)

    messages = sorted(map(str, report.objects(node, SH.resultMessage)))
    details = sorted(map(str, report.objects(node, MulPath(SH.detail, "+") / SH.resultMessage)))
    path: Any = report.value(node, SH.resultPath)
    constraint = term(SH.sourceConstraintComponent)
    return ShapeResult(
        term(SH.focusNode),
        shacl_path_to_sparql_path(shapes, path) if isinstance(path, rdflib.BNode) else term(SH.resultPath),
        term(SH.value),
        " ".join([*messages, *details]) or f"It does not satisfy a {terms.split_iri(constraint.value)[1]}.",
        term(SH.resultSeverity),
        constraint,
        BlankNode(str(node)),
    )


def _report(report: rdflib.Graph, shapes: ShapesGraph) -> ShapesReport:
    root = report.value(None, RDF.type, SH.ValidationReport)
    results = [_result(report, node, shapes) for node in report.objects(root, SH.result)]
    results.sort(key=lambda result: (not result.fails, *map(str, result[:-1])))
    about: dict[Any, list[Any]] = defaultdict(list)
    for triple in report:
        if triple[0] != root:
            converted: Any = tuple(map(terms.from_rdflib, triple))
            about[converted[0]].append(Triple(*converted))
    in_order = [*(about.pop(result.node) for result in results), *about.values()]
    return ShapesReport(results, [*sorted(it, key=str) for it in in_order])


def run_shapes(source_quads: Iterable[Quad], shapes: object, model: Trained, names: Names) -> ShapesReport:
    """Validate the union of the quads' graphs, with SHACL's advanced features, and fetch nothing.

    shapes: an RDF file, an rdflib graph or a pyoxigraph.Store.
    Values are judged in the quads, and not in the model's own graph.
    """
    shapes_graph, source = _read(shapes)
    data = _graph(source_quads, "the data")
    for graph, (prefix, iri) in itertools.product(
        (data, shapes_graph), (names.prefixes | source.prefixes).items()
    ):
        graph.bind(prefix, iri, replace=True)
    # pySHACL logs each error that it raises.
    options = {"advanced": True, "inplace": True, "logger": logging.Logger("pyshacl", logging.CRITICAL)}
    try:
        validator = Validator(DataGraph.from_rdflib(data), shacl_graph=shapes_graph, options=options)
        if not _has_targets(validator.shacl_graph):
            raise UsageError(f"No shape in {source.name} has a target, so nothing would be checked.")
        with component.register(model, this_thread=True):
            return _report(validator.run()[1], validator.shacl_graph)  # type: ignore[no-untyped-call]
    except KbsparqlError, MemoryError:
        raise
    except Exception as error:  # a malformed shape can fail anywhere in pySHACL
        cause = (
            error.message if isinstance(error, ReportableRuntimeError) else f"{type(error).__name__}: {error}"
        )
        raise SourceError(f"The shapes in {source.name} cannot be run: {cause}") from error
