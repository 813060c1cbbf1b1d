import numpy as np

from fcm_seg.matting.laplacian import Laplacian


def test_the_solution_is_that_of_the_dense_equations():
    random = np.random.default_rng(0)
    colours, start = random.random((3, 9, 11), np.float32), random.random((9, 11), np.float32)
    unknown, matrix = random.random((9, 11)) < 0.6, np.zeros((99, 99))
    for y, x in np.ndindex(7, 9):
        places = np.arange(99).reshape(9, 11)[y : y + 3, x : x + 3].ravel()
        centred = colours.reshape(3, -1)[:, places] - colours.reshape(3, -1)[:, places].mean(1, keepdims=True)
        fitted = centred.T @ np.linalg.solve(centred @ centred.T + 1e-3 * np.eye(3), centred)
        matrix[np.ix_(places, places)] += np.eye(9) - 1 / 9 - fitted
    free = unknown.ravel()
    prior, pulls = random.random((2, free.sum()))
    goal = pulls * prior - matrix[free][:, ~free] @ start[~unknown]
    expected = np.linalg.solve(matrix[free][:, free] + np.diag(pulls), goal)

    alpha = Laplacian(colours, unknown, 1e-3).solve(start, prior, pulls, 100)
    np.testing.assert_allclose(alpha[unknown], expected.clip(0, 1), atol=1e-4)
    np.testing.assert_array_equal(alpha[~unknown], start[~unknown])
