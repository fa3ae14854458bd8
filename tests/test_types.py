"""Class hierarchies as evidence, under any type and subclass predicate."""

import itertools
import random

import numpy as np
import pytest
from graphs import RDF_TYPE, SUBCLASS, ex, snapshot_of, store_of

import kbsparql
from kbsparql.options import GraphOptions

WDT = "http://www.wikidata.org/prop/direct/"
KINGDOMS, THINGS, DEPTH = 6, 240, 7
ASKED = range(0, THINGS, 7)


def taxonomy(is_a=RDF_TYPE, below=SUBCLASS):
    """Each thing has a class of its own. Only a class too far up for any path tells what it eats."""
    luck = random.Random(0)
    for thing in range(THINGS):
        chain = [*(f"class{thing}-{level}" for level in range(DEPTH)), f"kingdom{thing % KINGDOMS}", "life"]
        yield f"thing{thing}", is_a, chain[0]
        yield from ((low, below, high) for low, high in itertools.pairwise(chain))
        yield chain[2], below, chain[1]  # a cycle
        yield f"thing{thing}", "seenIn", f"place{luck.randrange(10)}"
        if thing not in ASKED:
            yield f"thing{thing}", "eats", f"food{thing % KINGDOMS}"


def accuracy(model):
    found = (model.predict(ex(f"thing{n}"), ex("eats"), top=1)[0].object for n in ASKED)
    return np.mean([food == ex(f"food{n % KINGDOMS}") for n, food in zip(ASKED, found, strict=True)])


def test_only_the_hierarchy_finds_what_a_far_superclass_says():
    store = store_of(taxonomy("isA", "kindOf"))
    options = {"type_predicate": "isA", "subclass_predicate": "kindOf"}
    model = kbsparql.train(store, "eats", "quick", **options)
    assert accuracy(model) == accuracy(kbsparql.connect(store, model)) == 1
    assert model.explain("thing0", "eats", "food0").clues[0].mark == "the class kingdom0"
    eaters = {row.subject for row in model.predict(None, "eats", "food0", top=5)}
    assert eaters <= {ex(f"thing{n}") for n in ASKED if n % KINGDOMS == 0}
    of_class = {row.subject for row in model.predict(predicate="eats", subject_class="kingdom1", top=5)}
    assert of_class <= {ex(f"thing{n}") for n in ASKED if n % KINGDOMS == 1} and of_class
    assert accuracy(kbsparql.train(store, "eats", "quick", type_predicate="isA")) < 0.5
    with pytest.raises(kbsparql.UsageError, match="keeps the type"):
        kbsparql.connect(store, model, type_predicate="seenIn")


def test_wikidata_types_are_found_beside_a_few_rdf_types():
    items = [(f"thing{n}", RDF_TYPE, "Item") for n in range(THINGS)]
    store = store_of([*taxonomy(WDT + "P31", WDT + "P279"), *items])
    assert ex("kingdom0").value in list(snapshot_of(store).classes.keys)
    assert list(snapshot_of(store, options=GraphOptions("a")).classes.keys) == [ex("Item").value]
    with pytest.raises(kbsparql.UnknownTermError, match="isA"):
        snapshot_of(store, options=GraphOptions("isA"))
