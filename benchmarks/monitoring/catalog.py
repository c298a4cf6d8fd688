"""All the datasets of the benchmark, and the names of the sets that they belong to."""

import datasets
import second_held_out
import third_held_out

DATASETS = datasets.DATASETS + second_held_out.DATASETS + third_held_out.DATASETS
HALVES = tuple(dict.fromkeys(dataset.half for dataset in DATASETS))
