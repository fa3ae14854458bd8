"""Adding the fact that a review accepts, and taking it back."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad

from kbsparql import terms
from kbsparql.store import vocabulary as kb
from kbsparql.store.bolt import values
from kbsparql.store.bolt.keys import name_of
from kbsparql.store.bolt.schema import ACCEPTED_MARK
from kbsparql.store.bolt.transaction import Failure, Transaction

_NODE = "MATCH (n) WHERE elementId(n) = $node"
_EACH_PAIR = """UNWIND $pairs AS pair
    MATCH (a) WHERE elementId(a) = pair[0] MATCH (b) WHERE elementId(b) = pair[1]"""


def is_link(fact: Quad) -> bool:
    return terms.is_ours(fact.predicate, terms.RELATIONSHIP_TYPE) and isinstance(fact.object, NamedNode)


def nodes_of(fact: Quad) -> list[Any]:
    return [fact.subject, fact.object] if is_link(fact) else [fact.subject]


def _spelt(tx: Transaction, name: str) -> str:
    """A label or a type in a query that has it as the parameter $name too.

    Neo4j decodes Unicode escapes even between backticks, so the text \\u0060 would end the name there.
    Only such names need its dynamic form, which older versions and other servers lack.
    """
    if "\\u" in name.lower() and tx.value("RETURN keys({`\\u0041`: 1})") == ["A"]:
        return "$($name)"
    return "`" + name.replace("`", "``") + "`"


class FactWriter:
    """elements: the ids of the nodes that exist."""

    def __init__(self, tx: Transaction, elements: dict[NamedNode, str]) -> None:
        self._tx, self._elements = tx, elements

    def remove(self, facts: Iterable[Quad]) -> None:
        """One whose node has been deleted is gone already."""
        self._write([it for it in facts if all(node in self._elements for node in nodes_of(it))], False)

    def add(self, facts: list[Quad]) -> None:
        for node in (node for fact in facts for node in nodes_of(fact) if node not in self._elements):
            raise Failure(f"it has no node with the key {name_of(node)}")
        self._write(facts, True)

    def _write(self, facts: list[Any], is_wanted: bool) -> None:
        pairs = defaultdict(list)
        for fact in filter(is_link, facts):
            pairs[name_of(fact.predicate)].append([self._elements[node] for node in nodes_of(fact)])
        for name, ends in pairs.items():
            self._write_links(name, ends, is_wanted)
        for subject, predicate, object in (fact.triple for fact in facts if not is_link(fact)):
            if predicate == kb.TYPE and terms.is_ours(object, terms.NODE_LABEL):
                self._write_label(subject, name_of(object), is_wanted)
            elif terms.is_ours(predicate, terms.NODE_PROPERTY) and isinstance(object, Literal):
                self._write_value(subject, name_of(predicate), object, is_wanted)
            else:
                raise Failure(
                    f"{name_of(subject)} {name_of(predicate)} {object} is no relationship, label or value of "
                    "a property graph. Only a run that read the database can add facts to it"
                )

    def _write_links(self, name: str, pairs: list[list[str]], is_wanted: bool) -> None:
        """The mark tells ours from a parallel relationship that the user adds later."""
        if is_wanted:
            change = f"CREATE (a)-[:{_spelt(self._tx, name)} {{{ACCEPTED_MARK}: true}}]->(b)"
        else:
            change = f"MATCH (a)-[r]->(b) WHERE type(r) = $name AND r.{ACCEPTED_MARK} = true DELETE r"
        self._tx.rows(f"{_EACH_PAIR} {change}", pairs=pairs, name=name)

    def _write_label(self, node: NamedNode, name: str, is_wanted: bool) -> None:
        change = f"{'SET' if is_wanted else 'REMOVE'} n:{_spelt(self._tx, name)}"
        # ArcadeDB gives a node another id when its labels change.
        self._elements[node] = self._tx.value(
            f"{_NODE} {change} RETURN elementId(n)", node=self._elements[node], name=name
        )

    def _write_value(self, node: NamedNode, name: str, literal: Literal, is_wanted: bool) -> None:
        tx, element, value = self._tx, self._elements[node], values.value_of(literal)
        if value is None:
            raise Failure(f"only a string, an integer or a boolean can be accepted, and {literal} is none")
        held = tx.value(f"{_NODE} RETURN n[$name]", node=element, name=name)
        others = [item for item in values.items_of(held) if values.literal_of(item) != literal]
        if not is_wanted:
            new = (others or None) if isinstance(held, list) else next(iter(others), None)
        elif isinstance(self._example_of(name) if held is None else held, list):
            new = [*others, value]
        elif others:
            raise Failure(
                f"the {name} of {name_of(node)} is {held!r}, and accepting {value!r} would overwrite it"
            )
        else:
            new = value
        tx.rows(f"{_NODE} SET n += $values", node=element, values={name: new})

    def _example_of(self, name: str) -> Any:
        return self._tx.value("MATCH (n) WHERE n[$name] IS NOT NULL RETURN n[$name] LIMIT 1", name=name)
