"""Checks on graphs with literals, types and several formats. Each command takes the data set's folder."""

import gzip
import random
from pathlib import Path

import click
import pyoxigraph as ox
import rdflib

import kbsparql
from benchmarks import arguments
from benchmarks.dataset import read_split, split_file
from kbsparql import terms
from kbsparql.model.fingerprint import fingerprint
from kbsparql.options import DEFAULT_BASE
from kbsparql.store.source import Source

_DEATH_DATE, _DEATH_PLACE = (ox.NamedNode(f"http://schema.org/death{name}") for name in ("Date", "Place"))

folder_argument = click.argument("folder", type=arguments.FOLDER)
seeds_option = click.option("--seeds", type=arguments.COUNT, default=3, show_default=True)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@folder_argument
@arguments.effort
@seeds_option
def nobel(folder: Path, effort: str, seeds: int) -> None:
    """The highest confidence in a place of death, for people in general and without a date of death."""
    path = folder / "nobel.ttl.gz"
    facts = list(Source(path).facts())
    dead = {quad.subject for quad in facts if quad.predicate == _DEATH_DATE}
    for seed in range(seeds):
        model = kbsparql.train(path, None, effort, seed, jobs=1)
        highest = model.predict(predicate=_DEATH_PLACE, top=1)[0].confidence
        living = {quad.subject for quad in facts if str(quad.object).endswith("/Person>")} - dead
        found = (model.predict(person, _DEATH_PLACE, top=1)[0].confidence for person in living)
        click.echo(f"seed {seed}: anyone {highest:.3f}, {len(living)} without a date {max(found):.3f}")


@main.command()
@folder_argument
@arguments.effort
@seeds_option
def types(folder: Path, effort: str, seeds: int) -> None:
    """Validation MRR without and with the folder's types.tsv.gz as rdf:type."""
    with arguments.reading():
        rows = gzip.decompress((folder / "types.tsv.gz").read_bytes()).decode().splitlines()
        valid = read_split(folder, "valid")
    typed = ox.Store()
    for row in rows:
        entity, kind = (ox.NamedNode(terms.iri_of_id(cell, DEFAULT_BASE)) for cell in row.split("\t"))
        typed.add(ox.Quad(entity, ox.NamedNode(terms.TYPE), kind))
    train = split_file(folder, "train")
    for seed in range(seeds):
        models = (kbsparql.train(source, None, effort, seed, jobs=1) for source in (train, [train, typed]))
        plain, with_types = (model.evaluate(valid).overall.mrr for model in models)
        click.echo(f"seed {seed}: without {plain:.4f}, with {with_types:.4f}")


@main.command()
@folder_argument
@arguments.effort
def formats(folder: Path, effort: str) -> None:
    """The model's fingerprint from each file of one graph, and from the last in other stores and orders."""
    sources: dict[str, object] = {path.name: path for path in sorted(folder.glob("*.gz"))}
    triples = [quad.triple for quad in Source(list(sources.values())[-1]).facts()]
    random.Random(0).shuffle(triples)
    text, store = ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES), ox.Store()
    store.load(text, ox.RdfFormat.N_TRIPLES)
    sources |= {"Oxigraph, shuffled": store, "rdflib, shuffled": rdflib.Graph().parse(data=text, format="nt")}
    for name, source in sources.items():
        click.echo(f"{fingerprint(kbsparql.train(source, None, effort, jobs=1)._state())[:16]}  {name}")


if __name__ == "__main__":
    main()
