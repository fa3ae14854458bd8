"""A large model keeps its indexes, and answers as one that builds them."""

import numpy as np
import pytest
from graphs import DEMO

import kbsparql
from kbsparql.graph import restatements, walking
from kbsparql.model import container, index_storage

DISJOINT = (
    "<http://example.org/City> <http://www.w3.org/2002/07/owl#disjointWith> <http://example.org/Person> ."
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The same model without and with its indexes."""
    folder = tmp_path_factory.mktemp("indexes")
    (folder / "disjoint.nt").write_text(DISJOINT)
    model = kbsparql.train([DEMO, folder / "disjoint.nt"], effort="quick")
    model.save(folder / "plain.kbm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index_storage, "_LEAST_LINKS", 0)
        model.save(folder / "indexed.kbm")
    return folder / "plain.kbm", folder / "indexed.kbm"


def answers(model):
    found = [model.predict(it, top=40) for it in ("ex:Chile", "Marie Curie")]
    return (
        *found,
        model.predict("ex:Chile", "ex:borders"),
        model.score([("Chile", "borders", "Peru")]).tolist(),
    )


@pytest.mark.parametrize("mapped", [False, True])
def test_the_answers_are_the_same_and_no_edges_are_sorted(files, mapped, monkeypatch):
    expected = answers(kbsparql.load(files[0]))
    assert {"index.retellings.way", "index.disjointness.members.offsets"} < container.read(files[1])[1].keys()
    monkeypatch.delattr(walking, "sorted_columns")
    monkeypatch.delattr(restatements.Restatements, "_claims")
    assert answers(kbsparql.load(files[1], mapped=mapped)) == expected


def test_a_mapped_model_can_be_saved_over_its_own_file(files, tmp_path):
    path = tmp_path / "model.kbm"
    path.write_bytes(files[1].read_bytes())
    model = kbsparql.load(path, mapped=True)
    model.save(path)
    assert path.read_bytes() == files[0].read_bytes()
    assert answers(model) == answers(kbsparql.load(path))


def test_indexes_of_another_layout_are_ignored(files, tmp_path):
    fields, arrays = container.read(files[1])
    arrays["index.steps.targets"] = np.zeros(1, np.float32)
    container.write(tmp_path / "later.kbm", fields | {"indexes": index_storage.LAYOUT + 1}, arrays)
    assert answers(kbsparql.load(tmp_path / "later.kbm")) == answers(kbsparql.load(files[0]))


def test_each_index_that_kernels_would_overrun_is_refused(files, tmp_path):
    fields, arrays = container.read(files[1])
    only_compared = "way", "twins.entities", "by_relation.entities", "by_type.entities", "members.entities"
    for name in (it for it in arrays if it.startswith("index.")):
        array, spoilt = arrays[name], [arrays[name][1:]]
        if array.itemsize >= 4 and array.dtype.kind in "iu" and not name.endswith(only_compared):
            spoilt += [np.full_like(array, np.iinfo(array.dtype).max), ~array]
        for wrong in spoilt if array.size else ():
            container.write(tmp_path / "bad.kbm", fields, arrays | {name: wrong})
            with pytest.raises(kbsparql.ModelFileError, match=r"damaged.*index"):
                kbsparql.load(tmp_path / "bad.kbm")
