"""The robustness experiment with every rival, as a mean over splits, and whether its target is met."""

import tempfile

import numpy as np

import rareflow
from tests.benchmarks.corpus import argument_parser, print_table

ENTRANTS = {"classifiers": "robust,forest,knn,cnn,maldist", "harden": "robust,forest", "ablations": True}
PUBLISHED = {"classifiers": "robust,cnn,maldist", "harden": "", "paper": True, "unmasked": True}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--published", action="store_true", help="robust's paper preset, and unmasked rivals")
    arguments = parser.parse_args()
    settings = PUBLISHED if arguments.published else ENTRANTS
    for corpus in arguments.corpora:
        with tempfile.TemporaryDirectory() as project:
            rareflow.import_captures(project, corpus)
            tables = [
                rareflow.experiment(project, "robustness", settings=settings | {"seed": seed}).tables[0]
                for seed in arguments.seeds
            ]
        figures = np.mean([[row[1:] for row in table.rows] for table in tables], axis=0)
        means = dict(zip((row[0] for row in tables[0].rows), figures, strict=True))
        print(f"\n{corpus.name}: {tables[0].title}")
        print_table(
            tables[0].header, [[name, *(f"{each:.3f}" for each in row)] for name, row in means.items()]
        )
        for name in (name for name in means if name.endswith("hardened")):
            ratio = means[name][-1] / means["forest"][-1]
            print(
                f"{'met' if ratio <= 0.5 else 'MISSED'}: {name} loses {ratio:.2f} of the plain forest's loss"
            )


if __name__ == "__main__":
    main()
