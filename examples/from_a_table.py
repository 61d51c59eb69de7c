"""From a DataFrame of a few labels to a prediction for every photo.

python examples/from_a_table.py photos/ labels.csv runs/photos
"""

import sys

import pandas

from adsh_prg import Project


def classify(
    photos: str, labels: pandas.DataFrame, run: str, **settings: object
) -> pandas.DataFrame:
    project = Project(run, photos=photos, **settings)
    project.label(labels)  # It has the columns path and label.
    project.fit()
    print(project)
    print("Worth labelling next:", *project.suggest(5)["path"])
    return project.predict(photos)


if __name__ == "__main__":
    photos, label_file, run = sys.argv[1:]
    print(classify(photos, pandas.read_csv(label_file), run))
