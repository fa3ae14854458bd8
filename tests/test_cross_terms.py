import numpy as np
from click.testing import CliRunner
from scipy import sparse

from benchmarks.experiments import cross_terms
from benchmarks.experiments.__main__ import main as experiments


def test_a_hashed_product_has_a_column_for_each_pair():
    left = sparse.csr_array(np.array([[1, 1], [0, 0], [0, 1], [1, 0]]))
    right = sparse.csr_array(np.array([[1, 0, 1], [1, 1, 1], [0, 1, 1], [0, 0, 0]]))
    hashed = cross_terms.hashed_product(left, right)
    assert ((hashed @ hashed.T).toarray() == ((left @ left.T) * (right @ right.T)).toarray()).all()


def test_cross_terms_learn_a_planted_pairing_of_types(tmp_path):
    """Each kind of person likes one kind of thing. The kinds are too large for a walk to pass through."""
    kinds, people, things = 4, 2400, 8
    likes = [f"p{i}\tlikes\tt{i % things}\n" for i in range(people)]
    types = [f"p{i}\tPerson{i % kinds}\n" for i in range(people)]
    types += [f"t{i}\tThing{i % kinds}\n" for i in range(things)]
    files = {"valid": likes[:96], "test": likes[96:104], "train": likes[104:], "types": types}
    for name, lines in files.items():
        (tmp_path / f"{name}.tsv").write_text("".join(lines))
    options = ["--types", str(tmp_path / "types.tsv"), "--split", "valid", "--effort", "quick"]
    outcome = CliRunner().invoke(experiments, ["cross-terms", str(tmp_path), *options])
    assert outcome.exit_code == 0, outcome.output
    table = [line.strip("| ").split(" | ") for line in outcome.stdout.splitlines()[2:]]
    mrr = {row[3]: float(row[4]) for row in table if row[2] == "graph score"}
    planted = mrr.pop(cross_terms.TYPE_TYPE)
    assert planted > max(mrr.values()) + 0.1, outcome.stdout
