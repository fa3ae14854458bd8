"""What large graphs get: thriftier settings, a refusal if they cannot fit, and resuming."""

import logging
import subprocess
import sys

import numpy as np
import pytest
from graphs import FILMS, ROOT

import kbsparql
from benchmarks.scale import generator, wordnet
from benchmarks.scale.__main__ import rules_found
from kbsparql import cache_folder, journal, memory
from kbsparql.core import arrays
from kbsparql.features import latent, paths
from kbsparql.graph import links, raw, restatements, walking
from kbsparql.graph.encoding import snapshot_of
from kbsparql.model import search
from kbsparql.store.source import Source
from kbsparql.tasks import rules


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    generator.write(path := tmp_path_factory.mktemp("scale") / "graph.nt", 20_000, 14)
    return path


@pytest.fixture(scope="module")
def as_if_large(generated):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(links, "_MOST_NEAR_ENTRIES", 1000)
        patch.setattr(latent, "_EDGES_FOR_ALL_EPOCHS", 5000)
        patch.setattr(latent, "_NUMBERS_PER_RANK", 1500)
        return kbsparql.train(generated, effort="quick")


def test_planted_rules_are_found_with_the_settings_of_a_large_graph(as_if_large, generated, tmp_path):
    assert rules_found(as_if_large) == len(generator.RULES) and as_if_large.info().rank <= 32
    as_if_large.save(tmp_path / "large.kbm")
    asked = [row[:3] for row in as_if_large.predict(predicate=generator.SPACE + "p2")]
    for model in kbsparql.load(tmp_path / "large.kbm"), kbsparql.connect(generated, tmp_path / "large.kbm"):
        assert not model._state().snapshot.graph.looks_around
        assert model.score(asked).tolist() == as_if_large.score(asked).tolist()


def test_passing_over_unlikely_sources_loses_little(as_if_large, generated, monkeypatch):
    kb, predicate = kbsparql.connect(generated, as_if_large), generator.SPACE + "p2"
    everywhere = set(kb.materialize(0.3, predicates=predicate).statements)
    monkeypatch.setattr(search, "_MANY_SOURCES", 100)
    monkeypatch.setattr(search, "_SOURCES_TO_COMPARE", 100)
    fewer, state = set(kb.materialize(0.3, predicates=predicate).statements), kb._state()
    assert fewer <= everywhere and len(fewer) >= 0.95 * len(everywhere) > 0
    lead = state.predictor.calibration.lead[state.predicted(predicate)]
    assert search._are_like_sources(state.predictor.ranker, lead).mean() < 0.5


def test_a_predicates_likeliest_pairs_do_not_depend_on_threads_or_unlikely_sources(as_if_large, monkeypatch):
    def best(jobs):
        return kbsparql.Model(as_if_large._state(), jobs).predict(predicate=generator.SPACE + "p2")

    everywhere = best(1)
    monkeypatch.setattr(search, "_SOURCES_PER_ROUND", 50)
    assert best(1) == best(4) == everywhere and len(everywhere) == 10
    monkeypatch.setattr(search, "_MANY_SOURCES", 100)
    monkeypatch.setattr(search, "_SOURCES_TO_COMPARE", 100)
    assert best(2) == everywhere
    monkeypatch.setattr(
        search, "_are_like_sources", lambda ranker, _: np.zeros(ranker.graph.entity_count, bool)
    )
    assert len(best(2)) == 10


def test_rules_with_many_sources_are_estimated(as_if_large, monkeypatch):
    [counted] = as_if_large.rules(generator.SPACE + "p2", top=1)
    monkeypatch.setattr(rules, "_WALKS_PER_COUNT", 64)
    [estimated] = as_if_large.rules(generator.SPACE + "p2", top=1)
    assert counted.exact and not estimated.exact
    assert estimated[2:6] == pytest.approx(counted[2:6], abs=0.1)


def test_only_an_unchanged_source_shares_the_models_indexes(as_if_large, generated, tmp_path):
    (more := tmp_path / "more.nt").write_text(
        f"<{generator.SPACE}e1> <{generator.SPACE}p0> <{generator.SPACE}e2> ."
    )
    own = as_if_large._state().snapshot.graph
    assert kbsparql.connect(generated, as_if_large)._state().snapshot.graph is own
    changed = kbsparql.connect([generated, more], as_if_large)._state().predictor.ranker.graph
    assert len(changed.links) == len(own.links) + 1


def test_parts_and_blocks_change_no_result(as_if_large, generated, monkeypatch):
    def restated():
        snapshot = snapshot_of(raw.read(Source(generated)))
        return snapshot.restatements.shares.tolist()

    asked = [row[:3] for row in as_if_large.predict(predicate=generator.SPACE + "p5", top=50)]
    before = restated(), as_if_large.score(asked).tolist()
    monkeypatch.setattr(restatements, "_CLAIMS_PER_PART", 3000)
    monkeypatch.setattr(walking, "_STATED_PER_BLOCK", 30)
    assert (restated(), as_if_large.score(asked).tolist()) == before and max(before[0]) > 0.8


@pytest.mark.parametrize("highest", [3, 1000, 2**31 - 2])
@pytest.mark.parametrize("count", [0, 1, 20_000])
def test_rows_sort_and_match_as_tuples_do(highest, count):
    random = np.random.default_rng(0)
    rows, others = arrays.ids(random.integers(-1, highest, (2, count, 3)))
    others[::2] = rows[::2]
    assert list(map(tuple, arrays.distinct_rows(*rows.T).tolist())) == sorted(set(map(tuple, rows.tolist())))
    known = set(map(tuple, others.tolist()))
    assert arrays.rows_among(rows, others).tolist() == [tuple(row) in known for row in rows.tolist()]
    assert not arrays.rows_among(rows, others[:0]).any()
    some, more = set(rows[:, 0].tolist()), set(others[:, 0].tolist())
    assert arrays.union(rows[:, 0], others[:, 0]).tolist() == sorted(some | more)
    assert arrays.distinct_except(rows[:, 0], others[:, 0]).tolist() == sorted(some - more)


def test_work_that_cannot_fit_is_refused_with_the_estimate(cli, generated, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "room", lambda: 500_000)
    command = "train", generated, "--output", tmp_path / "model.kbm"
    assert cli(*command).fails_with("Learning from", "GB of memory", "--exclude")
    monkeypatch.setattr(raw, "_FACTS_PER_LOOK", 5000)
    assert cli(*command).fails_with("Reading the first 5,000 triples", "in-place")


KILLED = """
import itertools, os, signal, kbsparql
from kbsparql import journal
from kbsparql.features import paths
journal.LONG_SECONDS, fit, calls = 0, paths.fit, itertools.count()
paths.fit = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == 30 else fit(*given)
kbsparql.train("fixtures/star-wars.ttl", effort="quick", jobs=1)
"""


def test_a_killed_training_resumes_and_gives_the_same_model(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    fit, calls = paths.fit, []
    monkeypatch.setattr(paths, "fit", lambda *given: calls.append(None) or fit(*given))

    def trained(**options):
        calls.clear()
        kbsparql.train(FILMS, effort="quick", **options).save(tmp_path / "model.kbm")
        return (tmp_path / "model.kbm").read_bytes(), len(calls)

    whole, all_calls = trained()
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=ROOT).returncode == -9
    assert trained(seed=1)[1] == all_calls  # another training takes none of the parts
    with caplog.at_level(logging.INFO, journal.__name__):
        resumed, fewer_calls = trained()
    assert resumed == whole and fewer_calls < all_calls - 20 and "Resuming" in caplog.text
    assert not list(tmp_path.glob("**/unfinished/*"))


def test_a_long_training_ends_although_its_parts_cannot_be_kept(tmp_path, monkeypatch, caplog):
    (blocked := tmp_path / "file").touch()
    monkeypatch.setattr(cache_folder.platformdirs, "user_cache_path", lambda _: blocked / ("long" * 100))
    monkeypatch.setattr(journal, "LONG_SECONDS", 0)
    assert kbsparql.train(FILMS, "ex:starredIn", "quick").rules()
    assert caplog.text.count("cannot resume") == 1


def test_wordnet_has_its_words_and_senses(tmp_path):
    lines = {
        "noun": "00001740 03 n 02 entity 0 old_thing 0 002 @ 00001930 n 0000 + 00000002 s 0201 | a gloss"
    }
    for name in "noun", "verb", "adj", "adv":
        (tmp_path / f"data.{name}").write_text("  1 The licence\n" + lines.get(name, ""))
    wordnet.write(tmp_path, tmp_path / "out.nt")
    text = (tmp_path / "out.nt").read_text().replace("http://example.org/wordnet/", "")
    assert "<n00001740> <hypernym> <n00001930>" in text and "<n00001740-2> <word> <word/old_thing>" in text
    assert "<n00001740-2> <derivation> <a00000002-1>" in text
