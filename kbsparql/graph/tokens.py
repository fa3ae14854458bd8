"""Literals as tokens of their subject: words, short values, and ranges of numbers and dates."""

import bisect
import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyoxigraph import Literal
from scipy import sparse

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, Array, distinct_rows, ids, offsets_of, ranges
from kbsparql.graph.hierarchy import incidence
from kbsparql.graph.term_index import TermIndex, Texts

BINS = 16
_BINS_IN_A_WIDE_ONE = 4
_MOST_TOKENS = 50_000
_MOST_PER_ENTITY = 64
_COMMON = 10
LONGEST_TEXT = 1000
_LONGEST_VALUE = 60
_WORD, _NAMESPACE = "w ", "in "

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
        bins = [f"n {attribute} {place}", f"N {attribute} {place // _BINS_IN_A_WIDE_ONE}"] if edges else []
        date = _DATE.fullmatch(text)
        value = f"{date[1]}-{date[2]}{date[3] or ''}" if date else f"{amount:.15g}"
        return [*bins, f"= {attribute} {value}"]
    whole = [f"= {attribute} {text.casefold()}"] if 0 < len(text) <= _LONGEST_VALUE else []
    words = (pair or word for pair, word in _WORDS.findall(_CAMEL_HUMP.sub(" ", text).casefold()))
    return whole + [_WORD + word for word in dict.fromkeys(words)][:_MOST_PER_ENTITY]


def _edges(attributes: Array, amounts: Array, attribute_count: int) -> Array:
    edges = np.full((attribute_count, BINS - 1), np.inf)
    order = np.lexsort((amounts, attributes))
    order = order[~np.isnan(amounts[order])]
    counts = np.bincount(attributes[order], minlength=attribute_count)
    enough = np.flatnonzero(counts >= BINS)
    places = offsets_of(counts)[enough, None] + counts[enough, None] * np.arange(1, BINS) // BINS - 1
    edges[enough] = amounts[order][places]
    return edges


@dataclass(frozen=True)
class Vocabulary:
    """counts: int32, how many entities had each token in training.

    edges: float64 (attributes, BINS - 1), the upper ends of equally full bins, or infinite for no bins.
    """

    tokens: TermIndex
    counts: Array
    edges: Array

    @staticmethod
    def of(tokens: list[str], holders: Array, edges: Array) -> "Vocabulary":
        """The commonest of the tokens that entities share."""
        shared = sorted(
            (-count, key) for key, count in zip(tokens, holders.tolist(), strict=True) if count > 1
        )
        counts = {key: -count for count, key in shared[:_MOST_TOKENS]}
        return Vocabulary(TermIndex.of(counts), ids([counts[key] for key in sorted(counts)]), edges)

    @property
    def words(self) -> Array:
        return self.tokens.starting_with(_WORD)

    def described(self, token: int, attribute_name: Callable[[int], str]) -> str:
        """For people."""
        kind, _, rest = self.tokens.keys[token].partition(" ")
        if kind + " " in (_WORD, _NAMESPACE):
            return f'the word "{rest}"' if kind + " " == _WORD else f"an IRI in <{rest}>"
        attribute, _, value = rest.partition(" ")
        name = attribute_name(int(attribute))
        if kind == "=":
            return f'{name} "{value}"'
        width = 1 if kind == "n" else _BINS_IN_A_WIDE_ONE
        edges = [-math.inf, *self.edges[int(attribute)], math.inf]
        low, high = edges[int(value) * width], edges[(int(value) + 1) * width]
        if math.isinf(low) or math.isinf(high):
            return f"{name} up to {high:g}" if math.isinf(low) else f"{name} above {low:g}"
        return f"{name} between {low:g} and {high:g}"


class Tokens(NamedTuple):
    """held (entities, tokens) is 0 or 1. rarity: per token, what sharing it says; 0 unless it is a word.

    common: the tokens that enough entities hold to get weights of their own.
    """

    held: sparse.csr_array
    rarity: Array
    common: Array

    @staticmethod
    def none(entity_count: int) -> "Tokens":
        return Tokens(incidence(ids([]), ids([]), (entity_count, 0)), np.zeros(0, np.float32), ids([]))

    @staticmethod
    def of(rows: Array, entity_count: int, vocabulary: Vocabulary) -> "Tokens":
        counts, words = vocabulary.counts, vocabulary.words
        rarity = np.zeros(len(counts), np.float32)
        rarity[words] = 1 / np.sqrt(counts[words] - 1)
        held = incidence(rows[:, 0], rows[:, 1], (entity_count, len(counts)))
        return Tokens(held, rarity, np.flatnonzero(counts >= _COMMON))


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
    if known and not len(known.tokens.starting_with(_NAMESPACE)):
        return {}
    spaces = {
        entity: _NAMESPACE + terms.split_iri(key)[0]
        for entity, key in enumerate(keys)
        if not key.startswith(("_:", terms.LITERAL_START))
    }
    return spaces if known or sum(count >= _COMMON for count in Counter(spaces.values()).values()) > 1 else {}


def _bounded(entities: Array, tokens: Array, size: Array, counts: Array) -> Array:
    """Where an entity has too many tokens, those of its short literals stay, and then the rare ones."""
    rows = distinct_rows(entities, tokens, size)
    rows = rows[np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1)]
    rows = rows[np.lexsort((counts[rows[:, 1]], rows[:, 2], rows[:, 0]))]
    place = np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
    return distinct_rows(*rows[place < _MOST_PER_ENTITY, :2].T)
