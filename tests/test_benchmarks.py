import csv
import gzip
import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from graphs import FILMS
from scipy import sparse

import kbsparql
from benchmarks import answering, child, commands, compare, internals, results, threads
from benchmarks.dataset import SPLITS, Dataset, plain_file, read_plain
from benchmarks.experiments import countries, one_relation, penalty, relation, whole
from benchmarks.experiments.__main__ import main as experiments
from benchmarks.experiments.finding import graphs_under
from benchmarks.experiments.graph import Graph
from benchmarks.ranking import TOP, Candidates, filtered_ranks, hits, mrr
from benchmarks.results import Result
from benchmarks.systems import anyburl, run_kbsparql
from kbsparql.features.vcrf import Penalty


def write_folder(folder, **splits):
    folder.mkdir()
    for split, rows in splits.items():
        text = "".join("\t".join(row) + "\n" for row in rows)
        (folder / f"{split}.tsv.gz").write_bytes(gzip.compress(text.encode()))
    return folder


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    """People know their neighbours, and are citizens of their town's land. More than a shortlist holds."""
    random = np.random.default_rng(0)
    rows = [(f"town{town}", "in", f"land{town % 3}") for town in range(12)]
    for person in range(144):
        rows += [
            (f"p{person}", "lives", f"town{person % 12}"),
            (f"p{person}", "citizen", f"land{person % 3}"),
        ]
        rows += [(f"p{person}", "knows", f"p{(person + 12 * step) % 144}") for step in (1, 2, -1)]
    rows = [rows[i] for i in random.permutation(len(rows))]
    test = [*rows[:40], ("a stranger", "lives", "town0")]
    return write_folder(
        tmp_path_factory.mktemp("data") / "towns", test=test, valid=rows[40:80], train=rows[80:]
    )


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """As little as can be learned from, since the commands train many times."""
    rows = [(f"e{i}", "pal", f"e{i ^ 1}") for i in range(24)]
    return write_folder(
        tmp_path_factory.mktemp("data") / "tiny",
        test=rows[:4:2],
        valid=rows[4:5],
        train=rows[1:4:2] + rows[5:],
    )


def call(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def table_rows(outcome):
    assert outcome.exit_code == 0, outcome.output
    return [line[2:-2].split(" | ") for line in outcome.stdout.splitlines() if line.startswith("| ")][1:]


def test_ranks_are_filtered_with_ties_averaged_and_misses_infinite():
    train = [("a", "p", "b"), *((name, "q", name) for name in "cdefg")]
    data = Dataset.of("", train, [("a", "p", "c")], [("a", "p", "d"), ("a", "p", "e"), ("a", "p", "z")])
    a, b, c, d, e, f, g, z = range(8)
    found = Candidates.empty(3)
    found.put(0, [0, 1, 2], np.array([z, b, c, e, f, d, g, a]), np.array([9, 8, 7, 6, 5, 4, 4, 1.0]))
    found.put(1, 0, np.array([b, a]), np.array([-2.0, -1.0]))
    found.put(1, 1, np.array([b]), np.array([1.0]))
    found.put(1, 2, np.array([a]), np.array([1.0]))
    ranks = filtered_ranks(data, found)
    assert ranks.tolist() == [[2.5, 1, np.inf], [1, np.inf, np.inf]]
    assert filtered_ranks(data, found.as_listed())[0].tolist() == [2, 1, np.inf]
    assert (mrr(ranks), hits(ranks, 1), hits(ranks, 10)) == pytest.approx((2.4 / 6, 2 / 6, 3 / 6))


def test_only_the_best_candidates_are_kept():
    found, entities = Candidates.empty(1), np.random.default_rng(0).permutation(TOP + 50)
    found.put(0, 0, entities, entities / 2)
    assert sorted(found.entities[0, 0]) == list(range(50, TOP + 50))
    assert (found.scores[0, 0] == found.entities[0, 0] / 2).all()
    with pytest.raises(ValueError, match="not a number"):
        found.put(0, 0, np.array([1]), np.array([np.nan]))


def test_shared_ranking_agrees_with_evaluate(towns, tmp_path):
    data = Dataset.read(towns)
    train, valid, test = (plain_file(data.write_plain(tmp_path), split) for split in SPLITS)
    assert (read_plain(tmp_path, "test") == data.test).all()
    model = kbsparql.train(train, effort="quick")
    ranks = filtered_ranks(data, run_kbsparql.answer(model, data.test))
    own = model.evaluate(test, [valid]).overall
    assert own.unseen == 1 and own.mrr > 0.5
    assert (hits(ranks, 1), hits(ranks, 10)) == pytest.approx((own.hits_at_1, own.hits_at_10))
    cut = np.isinf(ranks).mean() - own.unseen / own.triples
    assert -1e-9 <= own.mrr - mrr(ranks) <= cut / (TOP / 2) + 1e-9


def test_anyburl_predictions_are_read_by_triple(tmp_path):
    path, test = tmp_path / "predictions", np.array([[1, 0, 2], [3, 0, 4], [1, 0, 2]])
    path.write_text("e3 r0 e4\nHeads: \nTails: e4\t1.0E-4\t\ne1 r0 e2\nHeads: e5\t0.5\te1\t0.25\t\nTails: \n")
    found = anyburl.read_predictions(path, test)
    assert found.entities[:, :, :2].tolist() == [[[-1, -1], [4, -1], [-1, -1]], [[5, 1], [-1, -1], [5, 1]]]
    assert (found.scores[0, 1, 0], found.scores[1, 2, 1]) == (0.0001, 0.25)
    with pytest.raises(child.ChildError, match="1 test triple"):
        anyburl.read_predictions(path, np.array([[1, 0, 2], [7, 0, 7]]))


def test_a_childs_peak_memory_is_its_own(tmp_path):
    ballast = b"x" * 200_000_000
    usage = child.run([sys.executable, "-c", "b'x' * 50_000_000"], tmp_path / "log")
    assert 50_000_000 < usage.peak_bytes < len(ballast) / 2


def test_ratios_pair_systems_on_the_same_graph():
    found = [
        Result("a", "peer", True, "", mrr=0.4, seconds=300.0),
        Result("a", "broken", True, "failed"),
        Result("b", "peer", True, "", mrr=0.1, seconds=50.0),
        Result("a", "ours", False, "", mrr=0.45, seconds=12.0),
    ]
    assert list(results.ratios(found)) == [["a", "ours", "peer", "+0.050", "25.0"]]


def test_compare_keeps_its_results_when_a_peer_fails(tiny, tmp_path):
    (python := tmp_path / "no-program").touch()
    outcome = call(compare.main, tiny, "--pykeen", python, "--efforts", "quick", "--output", tmp_path)
    assert outcome.exit_code == 1 and "| tiny | kbsparql quick | " in outcome.stdout
    *peers, own = json.loads((tmp_path / "results.json").read_text())
    assert [(peer["mrr"], peer["note"][:6]) for peer in peers] == [(None, "failed")] * 2
    assert 0 < own["mrr"] <= 1 and own["seconds"] == own["learning"] + own["answering"]
    with (tmp_path / "results.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["mrr"]) == own["mrr"]
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "option", [("--efforts", "fast"), ("--rule-length", "other=5"), ("--rule-length", "towns=x")]
)
def test_compare_refuses_bad_options(towns, tmp_path, option):
    outcome = call(compare.main, towns, "--output", tmp_path, *option)
    assert outcome.exit_code == 2 and option[1] in outcome.stderr


def test_a_folder_without_splits_is_refused(tmp_path):
    outcome = call(threads.main, tmp_path)
    assert outcome.exit_code == 2 and "train.tsv.gz" in outcome.stderr


def test_threads(tiny, monkeypatch):
    monkeypatch.setattr(threads.script, "warm_up", lambda *_: None)
    assert threads.speed_ups(12, 8, 15) == pytest.approx((1.5, 1.6, 0.9375))
    ((name, *figures),) = table_rows(call(threads.main, tiny, "--effort", "quick"))
    assert name == "tiny" and len(figures) == 6


def graph_in(folder, split="test"):
    (graph,) = graphs_under(folder, split, lambda *why: pytest.fail(str(why)))
    return graph


def test_the_split_chooses_the_test_rows(tiny):
    on_test, on_valid = graph_in(tiny), graph_in(tiny, "valid")
    assert on_test.test == on_valid.known == [("e0", "pal", "e1"), ("e2", "pal", "e3")]
    assert on_valid.test == on_test.known == [("e4", "pal", "e5")]


def test_rdf_gets_a_tenth_of_its_links_held_out(tmp_path):
    lines = [f"_:n{i} <urn:next> _:n{(i + step) % 20} ." for i in range(20) for step in (1, 2)]
    (tmp_path / "ring.nt").write_text("\n".join([*lines, '_:n0 <urn:name> "a\\tb" .']))
    graph, other = graph_in(tmp_path), graph_in(tmp_path, "valid")
    assert (len(graph.train), len(graph.test), len(graph.true), len(graph.literals)) == (36, 4, 40, 1)
    assert graph == graph_in(tmp_path) and other.true == graph.true and not set(graph.test) & set(other.test)
    assert graph.learn("quick", families="paths").evaluate(graph.test).overall.unseen == 0


def test_corruption_replaces_one_end_with_a_false_one(towns):
    graph = graph_in(towns)
    noisy = penalty.corrupted(graph, 0.2, seed=1)
    changed = [(old, new) for old, new in zip(graph.train, noisy.train, strict=True) if old != new]
    assert len(changed) == round(0.2 * len(graph.train)) == len(set(noisy.train) - graph.true)
    assert all(old[1] == new[1] and (old[0] == new[0] or old[2] == new[2]) for old, new in changed)
    assert graph.true <= noisy.true and penalty.corrupted(graph, 0, seed=1) == graph


def test_the_uniform_penalty_keeps_the_total():
    given = np.array([0, 0, 1]), np.array([1.0, 9.0]), sparse.csr_array(np.eye(3))
    with internals.uniform_penalty():
        uniform = Penalty(1, 1).per_feature(*given)
    voted = Penalty(1, 1).per_feature(*given)
    assert voted[0] < voted[2] and uniform == pytest.approx([voted.mean()] * 3)


def test_predicates_are_ranked_among_the_false_ones():
    train = [("a", "p", "b"), *(("b", name, "a") for name in "qrst")]
    graph = Graph("", train, [], [("a", "r", "b"), ("z", "r", "b")])
    worth = {"p": 9, "q": 5, "r": 3, "s": 3, "t": 1}
    ranks = relation.predicate_ranks(graph, lambda rows: np.array([worth[row[1]] for row in rows]))
    assert ranks.tolist() == [2.5, np.inf]


def test_average_precision():
    is_true = np.array([True, False, True, False])
    assert countries.average_precision(np.array([4, 3, 2, 1]), is_true) == pytest.approx((1 + 2 / 3) / 2)
    assert countries.average_precision(np.ones(4), is_true) == 0.5


def test_adamic_adar_sums_over_common_neighbours():
    train = [(s, "p", o) for s, o in ("ab", "ba", "bc", "da", "dc", "de", "dd")]
    found = one_relation.adamic_adar(Dataset.of("", train, [], [("a", "p", "c")]))
    listed = {e: score for e, score in zip(found.entities[0, 0], found.scores[0, 0], strict=True) if e >= 0}
    assert listed == pytest.approx({2: 1 / np.log(2) + 1 / np.log(3), 4: 1 / np.log(3)})


def test_a_lead_is_judged_by_its_paired_error():
    ranks = np.array([[1, 2, np.inf], [1, 2, np.inf]])
    assert whole.paired_lead(ranks, np.array([[2, 2, np.inf], [np.inf, 2, np.inf]])) == pytest.approx(
        (0.25, 0.25)
    )
    assert [whole.verdict(lead, 0.01) for lead in (-0.03, -0.015, 0.03)] == [
        "WORSE",
        "within noise",
        "better",
    ]
    assert whole.verdict(*whole.paired_lead(ranks, ranks)) == "within noise"


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        (["families"], (1, 11)),
        (["penalty", "--seeds", 1], (4, 6)),
        (["relation"], (1, 7)),
        (["one-relation", "--predicate", "pal"], (1, 8)),
    ],
)
def test_experiments_print_their_tables(tiny, arguments, shape):
    assert np.shape(table_rows(call(experiments, *arguments, tiny, "--effort", "quick"))) == shape


def test_countries_are_paired_with_every_region(tmp_path):
    rows = [(f"land{i}", "in", f"{kind}{i % 3}") for kind in ("region", "area") for i in range(24)]
    rows += [(f"area{i}", "in", f"region{i}") for i in range(3)]
    folder = write_folder(tmp_path / "world", test=rows[:2], valid=rows[2:3], train=rows[3:])
    outcome = call(experiments, "countries", folder, "--effort", "quick", "--seeds", 1)
    assert table_rows(outcome) == [["world", "2", "3", "1.000"]]


def test_whole_says_what_it_skips(tiny, tmp_path):
    (tmp_path / "broken.ttl").write_text("not Turtle")
    outcome = call(experiments, "whole", tmp_path, tiny, "--effort", "quick")
    assert [row[:2] for row in table_rows(outcome)] == [["tiny", "2"]]
    assert f"- Skipped {tmp_path / 'broken.ttl'}" in outcome.stdout
    assert call(experiments, "whole", tmp_path).exit_code == 1


def test_direct_links_can_be_hidden_from_the_vote(films):
    state = films._state()
    subject, predicate, object = state.triple("ex:ford", "ex:starredIn", "ex:hanSolo")

    def links():
        return state.predictor.ranker.side(2 * predicate, np.int32([subject]), np.int32([object]))["linked"]

    with internals.no_direct_links():
        assert links() == [0]
    assert links() == [1]


def test_answering_is_timed_in_both_orders(tiny, tmp_path):
    kbsparql.train(tiny / "train.tsv.gz", effort="quick").save(tmp_path / "tiny.kbm")
    rows = table_rows(call(answering.main, tiny, tmp_path / "tiny.kbm", "--predicates", 1, "--count", 20))
    assert [row[2] for row in rows[:2]] == ["subjects", "objects"] and rows[-1][0] == "each its own"


def test_commands_are_timed_through_each_interface(films_file, monkeypatch):
    monkeypatch.setattr(commands, "_SHORT_SECONDS", 0)
    monkeypatch.setattr(commands, "_REPEATS", 1)
    rows = table_rows(call(commands.main, FILMS, "--model", films_file, "--only", "kb:object"))
    assert [row[0] for row in rows[2:]] == ["SPARQL: kb:object", "starting the server"]
    assert min(map(float, rows[2][1:])) > 0
