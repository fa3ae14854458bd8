"""AIFB: predicting each person's research group from the training affiliations, given as triples."""

import csv
import gzip
from pathlib import Path

import click
import numpy as np
import pyoxigraph as ox

import kbsparql
from benchmarks import arguments

AFFILIATION = ox.NamedNode("http://swrc.ontoware.org/ontology#affiliation")

Pairs = list[tuple[ox.NamedNode, ox.NamedNode]]


def _pairs(path: Path) -> Pairs:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [(ox.NamedNode(row["person"]), ox.NamedNode(row["label_affiliation"])) for row in rows]


def _right(folder: Path, given: Pairs, asked: Pairs, effort: str, seed: int, only: bool) -> int:
    stated = ox.Store()
    stated.extend(ox.Quad(person, AFFILIATION, group) for person, group in given)
    sources = [folder / "aifb_stripped.nt.gz", stated]
    model = kbsparql.train(sources, AFFILIATION if only else None, effort, seed, jobs=1)
    return sum(model.predict(person, AFFILIATION, top=1)[0].object == group for person, group in asked)


@click.command()
@click.argument("folder", type=arguments.FOLDER)
@arguments.effort
@click.option("--seeds", type=arguments.COUNT, default=5, show_default=True)
@click.option("--validate", is_flag=True, help="Ask for another fifth of the training rows with each seed.")
@click.option("--only", is_flag=True, help="Train for the affiliation alone.")
def main(folder: Path, effort: str, seeds: int, validate: bool, only: bool) -> None:
    """The share of people whose first prediction, among all entities, is their group."""
    with arguments.reading():
        train, test = (_pairs(folder / f"{split}_labels.tsv.gz") for split in ("train", "test"))
    accuracies = []
    for seed in range(seeds):
        asked = train[seed % 5 :: 5] if validate else test
        given = [pair for pair in train if pair not in asked]
        accuracies.append(_right(folder, given, asked, effort, seed, only) / len(asked))
        click.echo(f"seed {seed}: {accuracies[-1]:.3f}")
    click.echo(f"mean: {np.mean(accuracies):.3f}")


if __name__ == "__main__":
    main()
