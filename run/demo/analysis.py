"""An ordinary analysis of public data from scikit-learn. It prints a digest of each result."""

import hashlib
import sys

import numpy as np
from scipy import linalg
from sklearn import cluster, datasets, decomposition, linear_model, preprocessing


def show(name: str, *arrays: np.ndarray) -> None:
    print(name, hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:8])


# Handwritten digits, from E. Alpaydin and C. Kaynak; and the Wisconsin breast cancer data.
digits = datasets.load_digits().data
tumours, is_benign = datasets.load_breast_cancer(return_X_y=True)
tumours = preprocessing.scale(np.log1p(tumours))

pca = decomposition.PCA(10, svd_solver="full").fit(digits)
show("PCA", pca.components_)

scores = pca.transform(digits)
means = cluster.KMeans(10, n_init=1, random_state=0).fit(scores)
show("k-means", means.cluster_centers_)

model = linear_model.LogisticRegression().fit(tumours, is_benign)
show("logistic", model.predict_proba(tumours))

some = scores[:200]
kernel = np.exp(-((some[:, None] - some) ** 2).sum(axis=2) / 1000)
show("kernel", linalg.eigvalsh(kernel))

# The same wrong answer everywhere would not do.
if not (
    0.73 < pca.explained_variance_ratio_.sum() < 0.75 and model.score(tumours, is_benign) > 0.98
):
    sys.exit("the analysis went wrong")
