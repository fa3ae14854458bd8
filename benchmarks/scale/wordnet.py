"""WordNet 3.0's database files as RDF, with synsets, senses and words."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from kbsparql import terms

_SPACE = "http://example.org/wordnet/"
_FILES = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
# Of each pair of inverse pointers, one is kept.
_POINTERS = {
    **{"@": "hypernym", "@i": "instanceHypernym", "%m": "memberMeronym", "%p": "partMeronym"},
    **{"%s": "substanceMeronym", ";c": "topic", ";r": "region", ";u": "usage", "=": "attribute"},
    **{"!": "antonym", "+": "derivation", "&": "similarTo", "^": "alsoSee", "$": "verbGroup"},
    **{"*": "entails", ">": "causes", "<": "participle", "\\": "pertainym"},
}
_TYPE, _LABEL = NamedNode(terms.TYPE), NamedNode(terms.RDFS + "label")


def _node(name: str) -> NamedNode:
    return NamedNode(_SPACE + quote(name))


def _of_synset(letter: str, line: str) -> Iterator[Triple]:
    """The format is that of the manual page wndb(5)."""
    offset, _, _, count, *rest = line.partition(" | ")[0].split()
    name, words = letter + offset, [it.partition("(")[0] for it in rest[: 2 * int(count, 16) : 2]]
    yield Triple(_node(name), _TYPE, _node(f"Synset-{letter}"))
    yield Triple(_node(name), _LABEL, Literal(words[0].replace("_", " ")))
    for number, word in enumerate(words, 1):
        sense, lemma = _node(f"{name}-{number}"), _node(f"word/{word.lower()}")
        yield from (Triple(sense, _TYPE, _node("Sense")), Triple(lemma, _TYPE, _node("Word")))
        yield from (Triple(sense, _node("synset"), _node(name)), Triple(sense, _node("word"), lemma))
        yield Triple(lemma, _LABEL, Literal(word.lower().replace("_", " ")))
    pointers = rest[2 * len(words) + 1 :]
    for at in range(int(rest[2 * len(words)])):
        symbol, other, part, senses = pointers[4 * at : 4 * at + 4]
        ends = name, part.replace("s", "a") + other
        if senses != "0000":
            ends = f"{ends[0]}-{int(senses[:2], 16)}", f"{ends[1]}-{int(senses[2:], 16)}"
        if symbol in _POINTERS:
            yield Triple(_node(ends[0]), _node(_POINTERS[symbol]), _node(ends[1]))


def write(folder: Path, path: Path) -> None:
    """folder: has data.noun and the others."""
    lines = (
        (letter, it)
        for name, letter in _FILES.items()
        for it in (folder / f"data.{name}").read_text().splitlines()
    )
    triples = (
        triple for letter, line in lines if not line.startswith(" ") for triple in _of_synset(letter, line)
    )
    serialize(dict.fromkeys(triples), path, RdfFormat.N_TRIPLES)
