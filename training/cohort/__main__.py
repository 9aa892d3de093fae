"""Makes faceauth/matching/cohort.npz: python -m training.cohort FAIRFACE

It holds only statistics of FairFace (Kärkkäinen and Joo 2021, CC BY 4.0), each over 20 faces or
more. No label of a group is read. It needs PyTorch, and about 20 minutes of one core.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from faceauth.matching.normalised import COHORT_FILE, stretch_by_crowding
from support.datasets import default_engine, fairface_photos
from training.cohort import directions, network
from training.cohort.corpus import MIN_FACES, Corpus, gather

PHOTOS = 20_000
CLUSTERS = 384


def cluster_means(vectors: np.ndarray) -> np.ndarray:
    """Not rescaled: a mean is long where its faces crowd together."""
    labels = KMeans(CLUSTERS, n_init=1, max_iter=25, random_state=0).fit_predict(vectors)
    clusters = (vectors[labels == label] for label in range(CLUSTERS))
    return np.array([each.mean(axis=0) for each in clusters if len(each) >= MIN_FACES])


def save(corpus: Corpus) -> None:
    means = cluster_means(np.vstack([corpus.clean, corpus.spoilt[corpus.is_ordinary]]))
    arrays = {"means": means} | directions.fit(corpus)
    arrays |= network.fit(corpus, stretch_by_crowding(corpus.spoilt, means))
    np.savez(COHORT_FILE, **{name: each.astype(np.float16) for name, each in arrays.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fairface", type=Path)
    paths = list(fairface_photos(parser.parse_args().fairface, "train"))
    save(gather(default_engine(), paths[:PHOTOS]))


if __name__ == "__main__":
    main()
