"""`train --path`: the user's own property paths."""

import numpy as np
import pyoxigraph as ox
import pytest
from graphs import EX, FILMS, ex, random_triples, snapshot_of, store_of

import kbsparql
from kbsparql.core.arrays import NOBODY, ids
from kbsparql.features.trie import PathTrie
from kbsparql.model import container
from kbsparql.store.property_path import parse, sparql

PATHS = [
    "ex:p0",
    "ex:p0+",
    "^ex:p0*",
    "ex:p0|ex:p1",
    "ex:p0?/^ex:p1",
    "(ex:p0|^ex:p0)+",
    "ex:p1/^ex:p1/ex:p0",
    "^(ex:p1/(ex:p0/ex:p2)*)",
    "(ex:p1?/ex:p0*)+/ex:p2",
    "!ex:p1",
    "!^ex:p1/ex:p2",
    "^!(ex:p1|^ex:p2)",
    "(!(ex:p1|ex:p2))+",
]
ABOVE = f"<{EX}next>+/<{EX}ownedBy>"


def turtle(path, triples):
    path.write_text(f"@prefix ex: <{EX}> .\n" + "".join(f"ex:{s} ex:{p} ex:{o} .\n" for s, p, o in triples))
    return path


def ends(store, source, path):
    return {row["o"] for row in store.query(f"SELECT ?o {{ {source} {path} ?o }}", prefixes={"ex": EX})} - {
        source
    }


def cells(graph, paths, sources, relation, hidden, breadth=np.inf):
    """Per source and path, the entities reached with their probabilities."""
    trie, found = PathTrie(paths), []
    for block, reach in graph.walk(trie.trie, sources, relation, hidden, breadth):
        for query in range(block.stop - block.start):
            spans = [slice(*reach.offsets[query * trie.nodes + node :][:2]) for node in trie.rules]
            found.append([dict(zip(reach.entities[s], reach.probability[s], strict=True)) for s in spans])
    return found


@pytest.mark.parametrize("text", PATHS)
def test_reach_is_oxigraphs_on_the_source_without_the_hidden_link(text, tmp_path):
    triples = random_triples(0, links=80)
    snapshot = snapshot_of(turtle(tmp_path / "g.ttl", triples), paths=[parse("ex:p2+"), parse(text)])
    graph, names, store = snapshot.graph, snapshot.names, store_of(triples)
    printed = list(names.given_paths.values())[1]
    for way in 0, 1:
        step, (sources, answers) = graph.given.steps(way)[1], graph.edges(way)
        for hidden in answers, np.full_like(answers, NOBODY):
            walked = cells(graph, [(2,), (step,), (2, 5)], sources, way, hidden)
            assert [[a, c] for a, _, c in walked] == cells(graph, [(2,), (2, 5)], sources, way, hidden)
            for source, answer, (_, reached, _) in zip(sources, hidden, walked, strict=True):
                link = (answer, 0, source) if way else (source, 0, answer)
                quads = [] if answer == NOBODY else [ox.Quad(*names.triple_terms(*link))]
                for quad in quads:
                    store.remove(quad)
                for path in text, printed:
                    expected = ends(store, names.entity_term(source), "^" * way + f"({path})")
                    assert set(map(names.entity_term, reached)) == expected
                assert all(chance == np.float32(1 / len(reached)) for chance in reached.values())
                store.extend(quads)


@pytest.mark.parametrize("text", PATHS)
def test_a_route_satisfies_the_path_without_the_link_itself(text, tmp_path):
    source = turtle(tmp_path / "g.ttl", random_triples(1, entities=12, links=40))
    snapshot = snapshot_of(source, paths=[parse(text)])
    graph, names, links = snapshot.graph, snapshot.names, set(map(tuple, snapshot.links.tolist()))
    (step,) = graph.given.steps(0)
    subjects, objects = np.nonzero(~np.eye(graph.entity_count, dtype=bool))
    hidden = np.where(graph.states(0, subjects, objects), objects, NOBODY)
    walked = cells(graph, [(step,)], ids(subjects), 0, ids(hidden))
    for subject, object, (reached,) in zip(subjects.tolist(), objects.tolist(), walked, strict=True):
        route = graph.given.route(step, subject, 0, object)
        assert bool(route) == (object in reached) and set(route) <= links - {(subject, 0, object)}
        store = ox.Store()
        store.extend(ox.Quad(*names.triple_terms(*link)) for link in route)
        assert not route or names.entity_term(object) in ends(store, names.entity_term(subject), text)


def test_a_path_that_leads_too_far_leads_nowhere():
    store = store_of([(f"e{i}", "p", f"e{i + 1}") for i in range(9)])
    graph = snapshot_of(store, paths=[parse(f"<{EX}p>+")]).graph
    sources = ids(range(10))
    walked = cells(graph, [(2,)], sources, 0, np.full_like(sources, NOBODY), 3)
    assert [len(reached) for (reached,) in walked] == [0] * 6 + [3, 2, 1, 0]
    assert graph.given.added_to([], np.zeros(0), 0, sources, 3)[0] == []
    assert graph.given.added_to([], np.zeros(0), 0, sources, 6)[0] == [(2,)]


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (" ( :a / (:b) ) | ^ :c * ", ":a/:b|^:c*"),
        ("(^:a)+/^(^:b)/((:c+)?)", "(^:a)+/^(^:b)/(:c+)?"),
        (r"a|a:a|e.x:a.b\/c%20", r"<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>|a:a|e.x:a.b\/c%20"),
        ("!()", "!(<urn:kbsparql:nothing>)"),
    ],
)
def test_paths_are_read_as_sparql_reads_them(text, printed):
    assert sparql(parse(text)) == printed == sparql(parse(printed))


def chains(count, name="n"):
    """Only the start of each chain names its owner, who is at the far end: past any mined path."""
    triples = []
    for chain in range(count):
        length = 8 + chain % 5
        triples += [(f"{name}{chain}_{i}", "next", f"{name}{chain}_{i + 1}") for i in range(length)]
        triples += [(f"{name}{chain}_{length}", "ownedBy", f"{name}{chain}_owner")]
        triples += [(f"{name}{chain}_0", "owner", f"{name}{chain}_owner")]
    return triples


def trained(triples, predicate, **options):
    return kbsparql.train(store_of(triples), ex(predicate), "quick", families="paths", **options)


@pytest.fixture(scope="module")
def owners():
    return trained(chains(60), "owner", paths=ABOVE, jobs=1)


def test_a_signal_that_only_a_long_path_carries_is_learned_with_it(owners):
    (without,), (given,) = trained(chains(60), "owner").info().predicates, owners.info().predicates
    # Asked from the owner, the path cannot tell the start of a chain from the rest.
    assert without.held_out_mrr < 0.1 and given.held_out_mrr > 0.55
    (rule,) = owners.rules()
    assert (rule.path, rule.recall, rule.exact) == (ABOVE, 1, True) and rule.weight > 0
    assert rule.precision == pytest.approx(1 / 10)


def test_a_given_path_is_evidence_on_a_new_source(owners):
    link = ("m0_0", "owner", "m0_owner")
    store = store_of([triple for triple in chains(60) + chains(1, "m") if triple != link])
    kb, triple = kbsparql.connect(store, owners), tuple(map(ex, link))
    assert kb.predict(*triple[:2], top=1)[0].object == triple[2]
    (evidence,) = kb.explain(*triple).paths
    assert evidence.path == ABOVE
    assert evidence.triples == [ox.Triple(*map(ex, step)) for step in chains(1, "m")[:-1]]
    assert kb.query("SELECT (kb:explain({}, {}, {}) AS ?why) {{}}".format(*triple))[0]["why"].value == ABOVE
    assert {statement.evidence for statement in kb.materialize(0.01, dry_run=True).statements} == {ABOVE}


def test_the_model_file_holds_the_paths_whatever_the_threads(owners, tmp_path):
    one, four = tmp_path / "one.kbm", tmp_path / "four.kbm"
    owners.save(one)
    trained(chains(60), "owner", paths=[ABOVE, f"({ABOVE})"], jobs=4).save(four)
    assert one.read_bytes() == four.read_bytes()
    again = kbsparql.load(one)
    assert (again.rules(), again.info().paths) == (owners.rules(), [ABOVE])
    assert again.predict(ex("n3_1")) == owners.predict(ex("n3_1"))
    fields, arrays = container.read(one)
    for paths in [], [ABOVE + " ?o }"]:
        container.write(four, fields | {"paths": paths}, arrays)
        with pytest.raises(kbsparql.ModelFileError, match="damaged"):
            kbsparql.load(four)


def test_the_link_being_learned_does_not_leak():
    rows = np.random.default_rng(0).integers(0, [300, 2, 300], (700, 3))
    p, q = ex("p0"), ex("p1")
    leaky = [f"{p}", f"{p}+", f"{p}*", f"{p}|{q}", f"^(^{p})", f"!{q}", f"{p}/^{p}/{p}", f"{q}?/{p}"]
    model = trained([(f"e{s}", f"p{r}", f"e{o}") for s, r, o in rows], "p0", paths=leaky, jobs=4)
    (row,) = model.info().predicates
    assert row.held_out_mrr < 0.08
    assert all(rule.recall < 0.2 for rule in model.rules(top=None))


def test_the_command_lists_a_path_once_and_names_an_idle_one(cli, tmp_path):
    model, idle, mined = (
        tmp_path / "m.kbm",
        "(ex:characterIn/ex:played)+|!(a|rdfs:label)/ex:played/ex:played",
        "ex:played/ex:characterIn",
    )
    outcome = cli(
        "train", FILMS, "--output", model, "--predicate", "ex:starredIn", "--path", idle, "--path", mined
    )
    assert outcome.err.count("got no weight") == 1 and "path (ex:characterIn/ex:played)+|" in outcome.err
    assert cli("rules", model).out.split().count(mined) == 1
    about = cli("info", model).out
    assert f"Given path {mined}" in about and "PREFIX rdf:" in about and "PREFIX rdfs:" in about


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([""], ["Expected a predicate", "the text ends"]),
        (["ex:played/"], ["Expected a predicate"]),
        (["(ex:played"], ["Expected `)`"]),
        (["ex:played++"], ["found `+`"]),
        (["ex:played{2}"], ["found `{`"]),
        (["!(ex:played/ex:played)"], ["found `/`"]),
        (["played"], ["id:name", "found `played`"]),
        (["ex:played ?o . ?o ex:characterIn"], ["the end of the path"]),
        (["ex:played . # more"], ["the end of the path"]),
        (["(" * 50 + "a" + ")" * 50], ["nests"]),
        (["/".join("a" * 2000)], ["over 1,000"]),
        (["ex:playd+"], ["no predicate ex:playd", "Did you mean ex:played?"]),
        (["!xe:played"], ["no predicate xe:played"]),
        (["ex:played/rdfs:label"], ["only literal values"]),
        (["ex:played+", "--exclude", "ex:played"], ["ex:played is excluded"]),
        (["ex:played+", "--families", "latent"], ["paths family"]),
    ],
)
def test_a_bad_path_gets_one_message_before_training(cli, tmp_path, arguments, words):
    outcome = cli("train", FILMS, "--output", tmp_path / "m.kbm", "--path", *arguments)
    assert outcome.fails_with(*words) and "Learning" not in outcome.err
