import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from fcm_seg.clustering.logistic import chances_of, fit_logistic, scores_of


@pytest.mark.parametrize("classes", [3, 6])
def test_it_equals_scikit_learn(classes):
    random = np.random.default_rng(0)
    numbers, weights = random.integers(classes, size=700), random.dirichlet(np.ones(700))
    points = (random.normal(size=(12, classes))[:, numbers] / 2 + random.normal(size=(12, 700))).astype(
        np.float32
    )
    solution = fit_logistic(points, np.eye(classes)[numbers].T, weights, 0.01)
    peer = LogisticRegression(C=100, tol=1e-8).fit(points.T, numbers, weights)
    np.testing.assert_allclose(
        chances_of(scores_of(solution, points)), peer.predict_proba(points.T).T, atol=0.02
    )


def test_chances_survive_any_scores():
    scores = np.random.default_rng(0).normal(size=(4, 1300)) * np.geomspace(1e-3, 1e30, 1300)
    np.testing.assert_allclose(chances_of(scores), softmax(scores, axis=0), atol=1e-6)
