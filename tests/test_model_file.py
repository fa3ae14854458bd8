import json
import struct

import numpy as np
import pytest
from graphs import FILMS, ROOT

import kbsparql
from kbsparql.model import container


def test_a_loaded_model_answers_as_before_and_saves_the_same_bytes(demo, demo_file, tmp_path):
    model = kbsparql.load(demo_file)
    assert model.predict("ex:Chile", top=50) == demo.predict("ex:Chile", top=50)
    assert model.explain("Chile", "borders", "Peru") == demo.explain("Chile", "borders", "Peru")
    assert model.info() == demo.info()
    model.save(tmp_path / "again.kbm")
    assert (tmp_path / "again.kbm").read_bytes() == demo_file.read_bytes()


@pytest.mark.parametrize("families", ["paths", "latent", "types", "relations"])
def test_a_model_of_one_family_is_stored_whole(families, tmp_path):
    model = kbsparql.train(FILMS, effort="quick", families=families, missing_share=0.1)
    model.save(tmp_path / "model.kbm")
    again = kbsparql.load(tmp_path / "model.kbm")
    assert (again.predict("ex:ford"), again.info()) == (model.predict("ex:ford"), model.info())
    assert list(again.explain("ex:ford", "ex:starredIn", "ex:starWars").shares) == [families]


def test_the_same_seed_gives_the_same_model_on_any_number_of_threads(tmp_path):
    def stored(**options):
        kbsparql.train(ROOT / "fixtures/demo.ttl", effort="quick", **options).save(tmp_path / "model.kbm")
        return (tmp_path / "model.kbm").read_bytes()

    assert stored(jobs=1) == stored(jobs=4) != stored(jobs=4, seed=1)


def test_the_documented_layout_can_be_memory_mapped(films_file):
    data = films_file.read_bytes()
    magic, version, header_size, total = struct.unpack("<8sIIQ", data[:24])
    assert (magic, version, total) == (b"KBSPARQL", 1, len(data))
    _, arrays = container.read(films_file)
    for name, entry in json.loads(data[24 : 24 + header_size])["arrays"].items():
        offset = 24 + header_size + entry["offset"]
        assert offset % 64 == 0
        mapped = np.memmap(films_file, entry["dtype"], "r", offset, tuple(entry["shape"]))
        np.testing.assert_array_equal(mapped, arrays[name])
    assert len(arrays["held_out.confidence"]) > 100


def test_every_cut_and_every_flipped_bit_is_noticed(films_file, tmp_path):
    data, path = films_file.read_bytes(), tmp_path / "bad.kbm"
    for at in [*range(1, 40), *np.random.default_rng(0).integers(40, len(data), 60), len(data) - 1]:
        path.write_bytes(data[:at])
        with pytest.raises(kbsparql.ModelFileError, match="cut off"):
            kbsparql.load(path)
        path.write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        with pytest.raises(kbsparql.ModelFileError, match="damaged" if at >= 24 else None):
            kbsparql.load(path)


@pytest.mark.parametrize(
    "name", ["links", "paths.steps", "profiles.columns", "entities.keys.offsets", "factors.A"]
)
def test_arrays_that_kernels_would_overrun_are_refused(films_file, tmp_path, name):
    fields, arrays = container.read(films_file)
    arrays[name] = arrays[name][1:] if name == "factors.A" else arrays[name] + 10_000
    container.write(tmp_path / "bad.kbm", fields, arrays)
    with pytest.raises(kbsparql.ModelFileError, match=f"damaged.*{name}"):
        kbsparql.load(tmp_path / "bad.kbm")


def test_other_files_get_a_clear_error(cli, films_file, tmp_path):
    data = films_file.read_bytes()
    (tmp_path / "newer.kbm").write_bytes(data[:8] + struct.pack("<I", 99) + data[12:])
    assert cli("info", tmp_path / "newer.kbm").fails_with("newer format 99", "Upgrade")
    assert cli("info", FILMS).fails_with("not a kbsparql model")
    assert cli("info", tmp_path / "absent.kbm").fails_with("absent.kbm", "No such file")


def test_a_model_never_overwrites_a_graph(cli, tmp_path):
    path = tmp_path / "films.ttl"
    path.write_bytes(FILMS.read_bytes())
    outcome = cli("train", path, "--output", path)
    assert outcome.fails_with("not overwritten") and "Learning" not in outcome.err
    assert path.read_bytes() == FILMS.read_bytes()
    assert cli("train", path, "--output", tmp_path / "no/model.kbm").fails_with("folder does not exist")


def test_an_interrupted_save_keeps_the_old_model(demo, films_file, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "model.kbm"
    path.write_bytes(films_file.read_bytes())
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        demo.save(path)
    assert path.read_bytes() == films_file.read_bytes() and list(tmp_path.iterdir()) == [path]


def test_a_url_in_place_of_a_model_is_not_repeated(cli):
    outcome = cli("info", "http://joe:secret@127.0.0.1:1/sparql")
    assert outcome.fails_with("not a URL") and "secret" not in outcome.err
