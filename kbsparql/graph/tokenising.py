"""Cutting literals into tokens: words, short values, and ranges of numbers and dates."""

import bisect
import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from pyoxigraph import Literal

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, distinct_rows, ids, offsets_of, ranges
from kbsparql.graph.term_index import Texts
from kbsparql.graph.tokens import (
    BINS,
    BINS_IN_A_WIDE_ONE,
    COMMON,
    NAMESPACE,
    WORD,
    Vocabulary,
)

_MOST_PER_ENTITY = 64
LONGEST_TEXT = 1000
_LONGEST_VALUE = 60
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DATE = re.compile(r"(-?[0-9]{4,12})-(0[0-9]|1[0-2])(-([0-3][0-9]))?([T ][0-9:.]+)?(Z|[+-][0-9:]{5})?")
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han, which are read in pairs
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs are no \w
_WORDS = re.compile(rf"(?=([{UNSPACED}]{{2}}))|((?:[^\W_{UNSPACED}]|[{MARKS}]){{2,}})")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


def year_of(text: str) -> float | None:
    """An ISO date as a number. Stores differ in how they write times and zones, so those do not count."""
    date = _DATE.fullmatch(text)
    return date and int(date[1]) + (int(date[2]) - 1 + (int(date[4] or 1) - 1) / 31) / 12


def _amount(literal: Literal) -> float:
    """NaN for text. The datatype is not asked, since many graphs leave it out."""
    text = literal.value.strip()
    amount = float(text) if NUMBER.fullmatch(text) else year_of(text)
    return amount if amount is not None and math.isfinite(amount) else math.nan


def _tokens(attribute: int, literal: Literal, amount: float, edges: list[float]) -> list[str]:
    text = " ".join(unicodedata.normalize("NFKC", literal.value[:LONGEST_TEXT]).split())
    if not math.isnan(amount):
        place = bisect.bisect_left(edges, amount)
        bins = [f"n {attribute} {place}", f"N {attribute} {place // BINS_IN_A_WIDE_ONE}"] if edges else []
        date = _DATE.fullmatch(text)
        value = f"{date[1]}-{date[2]}{date[3] or ''}" if date else f"{amount:.15g}"
        return [*bins, f"= {attribute} {value}"]
    whole = [f"= {attribute} {text.casefold()}"] if 0 < len(text) <= _LONGEST_VALUE else []
    words = (pair or word for pair, word in _WORDS.findall(_CAMEL_HUMP.sub(" ", text).casefold()))
    return whole + [WORD + word for word in dict.fromkeys(words)][:_MOST_PER_ENTITY]


def _edges(attributes: Array, amounts: Array, attribute_count: int) -> Array:
    edges = np.full((attribute_count, BINS - 1), np.inf)
    order = np.lexsort((amounts, attributes))
    order = order[~np.isnan(amounts[order])]
    counts = np.bincount(attributes[order], minlength=attribute_count)
    enough = np.flatnonzero(counts >= BINS)
    places = offsets_of(counts)[enough, None] + counts[enough, None] * np.arange(1, BINS) // BINS - 1
    edges[enough] = amounts[order][places]
    return edges


def tokens_of(
    keys: Texts, rows: Array, literals: Mapping[int, Literal], attribute_count: int, known: Vocabulary | None
) -> tuple[Array, Vocabulary]:
    """Sorted rows of entity and token, from distinct rows of entity, attribute and literal.

    keys: those of the entities.
    """
    pairs, which = np.unique(rows[:, 1].astype(np.int64) << 32 | rows[:, 2], return_inverse=True)
    attributes, values = pairs >> 32, [literals[number] for number in (pairs & 0xFFFFFFFF).tolist()]
    amounts = np.fromiter(map(_amount, values), np.float64, len(values))
    edges = known.edges if known else _edges(rows[:, 1], amounts[which], attribute_count)
    finite = [own[np.isfinite(own)].tolist() for own in edges]
    number: dict[str, int] = defaultdict(itertools.count().__next__)
    found = [
        [number[token] for token in _tokens(attribute, value, amount, finite[attribute])]
        for attribute, value, amount in zip(attributes.tolist(), values, amounts.tolist(), strict=True)
    ]
    sizes = ids(list(map(len, found)))
    flat = np.fromiter(itertools.chain.from_iterable(found), np.int32)
    tokens = flat[ranges(offsets_of(sizes)[which], sizes[which])]
    entities, size = np.repeat(rows[:, 0], sizes[which]), np.repeat(sizes[which], sizes[which])
    spaces = _namespaces(keys, known)
    entities, size = np.append(entities, ids(list(spaces))), np.append(size, np.zeros(len(spaces), np.int32))
    tokens = np.append(tokens, ids([number[space] for space in spaces.values()]))
    vocabulary = known or Vocabulary.of(
        list(number), np.bincount(distinct_rows(entities, tokens)[:, 1], minlength=len(number)), edges
    )
    tokens = vocabulary.tokens.find_all(list(number))[tokens]
    kept = tokens != NOBODY
    return _bounded(entities[kept], tokens[kept], size[kept], vocabulary.counts), vocabulary


def _namespaces(keys: Texts, known: Vocabulary | None) -> dict[int, str]:
    """A token for each IRI, where the graph mixes namespaces. Nothing else tells bare IRIs apart."""
    if known and not len(known.tokens.starting_with(NAMESPACE)):
        return {}
    spaces = {
        entity: NAMESPACE + terms.split_iri(key)[0]
        for entity, key in enumerate(keys)
        if not key.startswith(("_:", terms.LITERAL_START))
    }
    return spaces if known or sum(count >= COMMON for count in Counter(spaces.values()).values()) > 1 else {}


def _bounded(entities: Array, tokens: Array, size: Array, counts: Array) -> Array:
    """Where an entity has too many tokens, those of its short literals stay, and then the rare ones."""
    rows = distinct_rows(entities, tokens, size)
    rows = rows[np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1)]
    rows = rows[np.lexsort((counts[rows[:, 1]], rows[:, 2], rows[:, 0]))]
    place = np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
    return distinct_rows(*rows[place < _MOST_PER_ENTITY, :2].T)
