"""A guard around a pyoxigraph store, an rdflib Graph and a Dataset."""

import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyoxigraph as ox
import pytest
import rdflib
from graphs import DEMO, EX, FILMS, ex, loaded, store_of
from guarded import MISCORRECTION, OLD, PREFIX, RIGHT, WRONG, demo_in, quad, spelt
from holdings import contents, quads
from rdflib.plugins.stores.memory import Memory
from test_update import PREFIX as SHORT_PREFIX
from test_update import SPREAD, STANDARD, UNION, parsed, up_to_blank_nodes

import kbsparql
from kbsparql import terms
from kbsparql.guarding.in_oxigraph import GuardedStore
from kbsparql.guarding.pairing import waiting_for
from kbsparql.store.change import Change
from kbsparql.store.draft import change_of
from kbsparql.store.operations import operations_of
from kbsparql.store.source import Source
from kbsparql.store.union import Union

KINDS = ["store", "graph", "dataset"]
BOTH = f"{RIGHT} .\n{WRONG} ."
G = rdflib.URIRef(EX + "g")


def facts(store):
    return set(Source(store).facts())


def known_links(guarded):
    """Those of the graph in which the guard judges."""
    guarded.guard._sentry._apply([])
    scene = guarded.guard._sentry._checker._scene
    directory, first_edge, targets = scene.graph.steps
    return {
        (
            scene.term(32 * word + bit),
            scene.model.names.predicate_term(relation // 2),
            scene.term(int(target)),
        )
        for relation, word in zip(*(it.tolist() for it in directory.astype("u4").nonzero()), strict=True)
        if relation % 2 == 0
        for entry in [int(directory[relation, word])]
        for group, bit in enumerate((bit for bit in range(32) if entry >> bit & 1), entry >> 32)
        for target in targets[first_edge[group] : first_edge[group + 1]]
    }


IN_OXIGRAPH = [
    lambda it: it.add(WRONG),
    lambda it: it.extend(iter([RIGHT, WRONG])),
    lambda it: it.bulk_extend([RIGHT, quad("Paris inCountry Euro", "g")]),
    lambda it: it.load(BOTH, ox.RdfFormat.N_TRIPLES, to_graph=ex("g")),
    lambda it: it.bulk_load(BOTH, format=ox.RdfFormat.TURTLE),
    lambda it: it.update(MISCORRECTION),
    lambda it: it.update("INSERT DATA { <Paris> :inCountry <Euro> }", base_iri=EX, prefixes={"": EX}),
]
IN_A_GRAPH = [
    lambda it: it.add(spelt(WRONG)),
    lambda it: it.addN([(*spelt(RIGHT), it), (*spelt(WRONG), it)]),
    lambda it: it.set(spelt(WRONG)),
    lambda it: it.parse(data=BOTH, format="turtle"),
    lambda it: it.update(MISCORRECTION),
    lambda it: it.resource(EX + "Paris").set(*spelt(WRONG)[1:]),
    lambda it: it.store.add(spelt(WRONG), it),
    lambda it: next(it.store.contexts()).add(spelt(WRONG)),
    lambda it: it.__iadd__([spelt(RIGHT), spelt(WRONG)]),
]
IN_A_DATASET = [
    *IN_A_GRAPH[:-1],
    lambda it: it.add((*spelt(WRONG), G)),
    lambda it: it.parse(data=f"<{G}> {{ {BOTH} }}", format="trig"),
    lambda it: it.get_context(G).parse(data=BOTH, format="nt"),
    lambda it: it.default_graph.set(spelt(WRONG)),
    lambda it: it.graph(rdflib.Graph(identifier=G).parse(data=BOTH, format="nt")),
    lambda it: next(next(it.store.triples(spelt(OLD)))[1]).add(spelt(WRONG)),
]


@pytest.mark.parametrize(
    ("kind", "writes"), [("store", IN_OXIGRAPH), ("graph", IN_A_GRAPH), ("dataset", IN_A_DATASET)]
)
def test_every_way_to_write_is_checked_and_a_rejection_stores_nothing(demo, kind, writes):
    guarded = kbsparql.guard(store := demo_in(kind), demo)
    before, links = contents(store), known_links(guarded)
    for write in writes:
        with pytest.raises(kbsparql.RejectedError, match=r"Paris \| in country \| euro") as raised:
            write(guarded)
        assert [it.triple for it in raised.value.validation.findings if it.fails] == [WRONG.triple]
        assert contents(store) == before
    assert known_links(guarded) == links and guarded.guard.tally.failed == len(writes)
    assert pickle.loads(pickle.dumps(raised.value)).validation == guarded.guard.last
    guarded.update(f"INSERT DATA {{ {RIGHT} }}")
    assert quads(store) == before[0] | {RIGHT} and guarded.guard.last.judged == 1
    assert len(guarded) == len(store) and set(guarded) == set(store)
    assert guarded.query(f"ASK {{ {RIGHT} }}") and not guarded.query(f"ASK {{ {WRONG} }}")


def test_no_method_slips_past(demo):
    passed_on = {name for name in dir(ox.Store) if name not in vars(GuardedStore) and name[0] != "_"}
    guarded = kbsparql.guard(loaded(DEMO), demo)
    assert {name for name in passed_on if hasattr(guarded, name)} == {
        *("query", "quads_for_pattern", "named_graphs", "contains_named_graph"),
        *("dump", "backup", "flush", "optimize", "add_graph"),
    }
    graph = kbsparql.guard(demo_in("graph"), demo)
    for refused in graph.rollback, lambda: graph.parse(data="{ <a:a> a <a:b> } a <a:c> .", format="n3"):
        with pytest.raises(kbsparql.WriteError):
            refused()
    for wrong, options, words in [
        (DEMO, {}, "goes around"),
        (graph, {}, "already"),
        (ox.Store(), {"on_doubt": "ignore"}, "reject, warn or quarantine"),
        (ox.Store(), {"alpha": 2}, "alpha"),
        (ox.Store(), {}, "empty"),
        (store_of([("a", "b", "c")]), {}, "does not fit"),
    ]:
        with pytest.raises(kbsparql.KbsparqlError, match=words):
            kbsparql.guard(wrong, demo, **options)


def test_updates_mean_what_they_mean_to_the_store(films):
    start = SHORT_PREFIX + ":a :p :b, [ :q 'x' ] ; :n 1 . kb:predictions { :a :p :c }" + SPREAD
    guarded = kbsparql.guard(store := loaded(FILMS), films, on_doubt="warn")
    later = "DELETE DATA { :a :n 1 }; INSERT { ?x :r ?o, ?n } WHERE { ?x :q ?o OPTIONAL { :a :n ?n } }"
    for text in *STANDARD.values(), *(it[1] for it in UNION.values() if "PREFIX" not in it[1]), later:
        for edits in "", "DELETE DATA { :a :p :b }; INSERT DATA { GRAPH kb:predictions { :a :p :d } }; ":
            if edits and text.startswith(("BASE", "PREFIX", "CREATE")):
                continue
            text = text.replace("CREATE GRAPH :g;", "")
            for it in guarded, (reference := ox.Store()):
                it.clear()
                it.load(start, ox.RdfFormat.TRIG)
                it.update(SHORT_PREFIX + edits + text)
            assert up_to_blank_nodes(store) == up_to_blank_nodes(reference), text


@pytest.mark.parametrize("name", [name for name, case in UNION.items() if not case[0]])
def test_trying_earlier_operations_gives_what_a_copy_gives(name, monkeypatch):
    store = ox.Store()
    store.extend(parsed(SPREAD))
    union = Union.copied(Source(store))
    monkeypatch.delattr(Union, "copy")
    before = set(union.engine)
    change = change_of(operations_of(SHORT_PREFIX + UNION[name][1], {}), union, {}, 100)
    assert set(store) - set(change.removed) | set(change.added) == parsed(UNION[name][2])
    assert set(union.engine) == before


def test_rdflib_writes_as_it_would_without_a_guard(demo):
    guarded, reference = (
        kbsparql.guard(dataset := demo_in("dataset"), demo, on_doubt="warn"),
        demo_in("dataset"),
    )
    for write in (
        "INSERT DATA { GRAPH ex:g { ex:a ex:n 01, 'x'^^xsd:string } }; COPY ex:g TO ex:h; DROP GRAPH ex:g",
        "INSERT DATA { GRAPH ex:g { ex:a ex:n 2 } }; "
        "INSERT { GRAPH ex:i { ?g ex:n ?n } } WHERE { GRAPH ?g { ex:a ?p ?n } }",
        "DELETE WHERE { GRAPH ex:h { ?s ?p ?o } }; WITH ex:h INSERT { ?s ex:m ?o } WHERE { ?s ?p ?o }",
        "WITH ex:i DELETE { ?s ?p ?o } INSERT { ?s ex:m ?o } WHERE { ?s ?p ?o }",
        lambda it: it.graph(EX + "empty"),
        lambda it: it.remove((rdflib.URIRef(EX + "Paris"), None, None)),
        lambda it: it.remove_graph(G),
        *IN_A_DATASET[8:-1],
    ):
        for it in guarded, reference:
            it.update(PREFIX + write) if isinstance(write, str) else write(it)
        assert set(dataset) == set(reference) and contents(dataset)[1] == contents(reference)[1], write


def test_rdflib_writes_can_be_one_change(demo):
    guarded = kbsparql.guard(graph := demo_in("graph"), demo)
    before = set(graph)
    with pytest.raises(kbsparql.RejectedError), guarded.as_one_change():
        guarded.remove(spelt(OLD)).add(spelt(WRONG)).add(spelt(RIGHT))
        assert spelt(WRONG) in guarded and spelt(OLD) not in guarded and len(guarded) == len(before) + 1
    with pytest.raises(kbsparql.WriteError, match="look wrong"):
        kbsparql.connect(guarded, demo).update(MISCORRECTION)
    with pytest.raises(SyntaxError):
        guarded.parse(data=f"{RIGHT} . broken", format="turtle")
    assert set(graph) == before


def test_a_warning_stores_all_and_the_unjudged_are_counted(demo, caplog):
    guarded = kbsparql.guard(store := loaded(DEMO), demo, on_doubt="warn")
    guarded.update(
        PREFIX
        + f"INSERT DATA {{ {BOTH} ex:Oslo ex:twin ex:Riga ; ex:size 1 . GRAPH kb:predictions {{ {BOTH} }} "
        "[] rdf:subject ex:Oslo ; ex:inCountry ex:Euro }"
    )
    assert WRONG in store and "1 of the change's 2 judged triple(s) look wrong, but were" in caplog.text
    assert sorted(guarded.guard.last.unjudged.values()) == [1, 1, 2, 2]
    assert guarded.guard.tally.unjudged == guarded.guard.last.unjudged
    assert "1 triple(s) were stored unjudged: the model does not know the predicate" in caplog.text


@pytest.mark.parametrize("kind", KINDS)
def test_quarantine_loses_nothing(demo, kind):
    guarded = kbsparql.guard(store := demo_in(kind), demo, on_doubt="quarantine")
    before, unrelated = quads(store), quad("Finland borders Sweden")
    for _ in range(2):
        guarded.update(f"DELETE DATA {{ {unrelated} }}; {MISCORRECTION}")
    assert facts(store) == before - {unrelated} | {RIGHT}
    [entry] = guarded.guard.quarantined()
    assert (entry.triple, entry.graphs, entry.replaces) == (WRONG.triple, [ox.DefaultGraph()], [OLD])
    assert entry[2:4] == (guarded.guard.last.findings[0].p_value, guarded.guard.last.findings[0].reason)
    assert sum(it.predicate.value == terms.KB + "pValue" for it in quads(store)) == 1

    with pytest.raises(kbsparql.UnknownTermError):
        guarded.guard.release(entry, "nothing like it")
    guarded.guard.drop(entry.id)
    assert quads(store) == before - {unrelated} | {RIGHT}

    guarded.update(MISCORRECTION)
    restarted = kbsparql.guard(store, demo)
    restarted.guard.release(WRONG.triple)
    assert quads(store) == before - {unrelated, OLD} | {RIGHT, WRONG}
    assert known_links(restarted) == known_links(kbsparql.guard(store, demo))


def test_only_the_removals_wait_that_a_held_triple_replaces():
    node = ox.BlankNode()
    address = ox.Quad(ex("a"), ex("address"), node), ox.Quad(node, ex("city"), ex("x"))
    for removed, added, waiting in [
        (["a p x", "b p z"], ["a p z", "b p y"], ["a p x"]),
        (["z p a", "c q d"], ["a p z"], ["z p a"]),
        (["a q z", "b q z"], ["a p z", "b p z"], ["a q z"]),
        (["b p z"], ["a p z"], ["b p z"]),
    ]:
        change = Change(list(map(quad, removed)), list(map(quad, added)))
        assert list(waiting_for(change, {quad("a p z").triple})) == list(map(quad, waiting))
    new = ox.Quad(ex("a"), ex("address"), node := ox.BlankNode()), ox.Quad(node, ex("city"), ex("y"))
    assert set(waiting_for(Change(list(address), list(new)), {new[1].triple})) == set(address)


@pytest.mark.parametrize("kind", ["store", "dataset"])
def test_the_guard_follows_copies_statements_and_removals(demo, kind):
    guarded = kbsparql.guard(store := demo_in(kind), demo, on_doubt="quarantine")
    choices, places = random.Random(0), ["Oslo", "Paris", "Norway", "France", "new"]
    graphs = "ex:g", "ex:h", "kb:predictions"
    triples = [
        f"ex:{s} {p} ex:{o}" for s in places for o in places[2:4] for p in ("ex:inCountry", "ex:borders")
    ]
    triples += ["ex:new rdf:subject ex:Oslo", "ex:Paris rdf:object ex:Oslo"] * 4
    sizes = set()
    for _ in range(6):
        for _ in range(4):
            picks = ((choices.choice(graphs), " . ".join(choices.sample(triples, size))) for size in (14, 6))
            guarded.update(
                PREFIX
                + "DELETE DATA {{ GRAPH {} {{ {} }} }}; INSERT DATA {{ GRAPH {} {{ {} }} }}".format(
                    *next(picks), *next(picks)
                )
            )
            guarded.guard.release(*guarded.guard.quarantined()[::2])
        sizes.add(len(links := known_links(guarded)))
        state = kbsparql.connect(store, demo)._state()
        assert links == {state.names.triple_terms(*link) for link in state.snapshot.links.tolist()}
    assert len(sizes) > 2


def test_a_correction_is_no_second_value_unless_a_copy_stays(demo):
    store, swedish = loaded(DEMO), quad("Oslo inCountry Sweden")
    store.extend([swedish, copy := quad("Oslo inCountry Sweden", "g")])
    guarded = kbsparql.guard(store, demo, alpha=0.999, on_doubt="warn")
    guarded.update(correction := f"DELETE DATA {{ {swedish} }}; INSERT DATA {{ {RIGHT} }}")
    assert "has another object" in guarded.guard.last.findings[0].reason
    guarded.update(f"DELETE DATA {{ {RIGHT} }}; INSERT DATA {{ {swedish} }}")
    guarded.remove(copy)
    guarded.update(correction)
    assert not any("has another object" in it.reason for it in guarded.guard.last.findings)


def test_trusting_and_catching_up(demo):
    guarded = kbsparql.guard(store := loaded(DEMO), demo)
    with guarded.guard.trusting():
        guarded.add(WRONG)
    assert guarded.guard.last.unjudged == {"the change was trusted": 1}
    store.add(RIGHT)
    assert {tuple(WRONG.triple), tuple(RIGHT.triple)} - known_links(guarded) == {tuple(RIGHT.triple)}
    guarded.guard.catch_up()
    assert tuple(RIGHT.triple) in known_links(guarded)


@pytest.mark.parametrize("kind", ["store", "graph"])
def test_threads_take_turns(demo, kind):
    guarded = kbsparql.guard(store := demo_in(kind), demo)
    guarded.update(PREFIX + "INSERT DATA { ex:c ex:n 0 }")

    def count(step):
        added = WRONG if step % 2 else quad(f"town{step} inCountry Norway")
        text = f"DELETE {{ ex:c ex:n ?n }} INSERT {{ ex:c ex:n ?m . {added} }}"
        text += " WHERE { ex:c ex:n ?n BIND(?n + 1 AS ?m) }"
        try:
            guarded.update(PREFIX + text)
        except kbsparql.RejectedError:
            return False
        return guarded.guard.last.passed

    with ThreadPoolExecutor(4) as pool:
        passed = list(pool.map(count, range(16)))
    assert passed == [True, False] * 8
    assert [it.object.value for it in quads(store) if it.subject == ex("c")] == ["8"]


class CountingStore:
    """Counts the quads that a store hands out."""

    def __init__(self, store, counts):
        self._store, self._counts = store, counts

    def __getattr__(self, name):
        return getattr(self._store, name)

    def __contains__(self, quad):
        self._counts["quads"] += 1
        return quad in self._store

    def quads_for_pattern(self, *pattern):
        for found in self._store.quads_for_pattern(*pattern):
            self._counts["quads"] += 1
            yield found

    def __iter__(self):
        return self.quads_for_pattern(None, None, None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_write_reads_no_more_of_a_larger_store(demo, kind, monkeypatch):
    counts, found, triples = Counter(), [], Memory.triples

    def counted(self, *pattern, **named):
        for row in triples(self, *pattern, **named):
            counts["quads"] += 1
            yield row

    monkeypatch.setattr(Memory, "triples", counted)
    for size in 0, 1000:
        store = demo_in(kind)
        for filler in (quad(f"town{it} inCountry France") for it in range(size)):
            store.add(filler if kind == "store" else spelt(filler))
        guarded = kbsparql.guard(store, demo, on_doubt="quarantine")
        if kind == "store":
            guarded._store = guarded.guard._store._store = CountingStore(store, counts)
        counts.clear()
        guarded.update(MISCORRECTION)
        guarded.update(PREFIX + "DELETE WHERE { ex:Bergen a ?o }; DELETE WHERE { ex:Bergen ?p ?o }")
        guarded.add(
            quad("Bergen inCountry Norway") if kind == "store" else spelt(quad("Bergen inCountry Norway"))
        )
        guarded.guard.release(WRONG.triple)
        found.append(counts["quads"])
        guarded.guard.catch_up()
        assert counts["quads"] - found[-1] >= len(store) > size  # so a pass would have been counted
    assert found[0] == found[1] < 200
