"""ilastik's recipe for pixel classification (Berg et al., 2019): a random forest on 37 filters a channel.

The filters run in OpenCV and the forest in scikit-learn, both on every core.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from sklearn.ensemble import RandomForestClassifier

_SCALES = (0.7, 1, 1.6, 3.5, 5, 10)
_MOST_MARKED = 1500  # for each class
_STRIP, _HALO = 2**21, 60  # pixels at once, so that a large image fits in memory; and rows around them


def filter_responses(pixels: np.ndarray) -> np.ndarray:
    """(37 * channels, H, W) float32."""
    channels = np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(np.float32, order="C")
    return np.array([response for channel in channels for response in _responses(channel)])


def train_forest(examples: Iterable[tuple[np.ndarray, np.ndarray]]) -> RandomForestClassifier:
    """From pairs of filter responses, (features, ...), and marks of the same pixels."""
    pairs = [(responses[:, marks > 0].T, marks[marks > 0]) for responses, marks in examples]
    points, numbers = map(np.concatenate, zip(*pairs, strict=True))
    order = np.random.default_rng(0).permutation(len(numbers))
    chosen = np.concatenate([order[numbers[order] == number][:_MOST_MARKED] for number in np.unique(numbers)])
    return RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(points[chosen], numbers[chosen])


def forest_labels(forest: RandomForestClassifier, responses: np.ndarray) -> np.ndarray:
    return forest.predict(responses.reshape(len(responses), -1).T).reshape(responses.shape[1:])


def segment_by_forest(pixels: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Marks to labels. Each filter is computed once, and kept as float16 if the image is large."""
    rows, strips = _STRIP // pixels.shape[1], []
    for top in range(0, len(pixels), rows):
        above = min(top, _HALO)
        responses = filter_responses(pixels[top - above : top + rows + _HALO])[:, above : above + rows]
        strips.append(
            (responses.astype(np.float16) if len(pixels) > rows else responses, marks[top : top + rows])
        )
    forest = train_forest(strips)
    labels = np.vstack([forest_labels(forest, responses) for responses, _ in strips])
    return np.where(marks > 0, marks, labels)


def _responses(channel: np.ndarray) -> Iterator[np.ndarray]:
    yield _blurred(channel, 0.3)
    for scale in _SCALES:
        smooth = _blurred(channel, scale)
        down, across = _slope(smooth, 0, 1), _slope(smooth, 1, 0)
        yy, xy, xx = _slope(down, 0, 1), _slope(down, 1, 0), _slope(across, 1, 0)
        yield from (smooth, xx + yy, cv2.magnitude(down, across), smooth - _blurred(channel, 0.66 * scale))
        yield _largest_eigenvalue(yy, xy, xx)
        yield _largest_eigenvalue(
            *(_blurred(each, scale / 2) for each in (down**2, down * across, across**2))
        )


def _blurred(plane: np.ndarray, scale: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), scale)


def _slope(plane: np.ndarray, across: int, down: int) -> np.ndarray:
    return cv2.Sobel(plane, -1, across, down, ksize=1, scale=0.5)


def _largest_eigenvalue(yy: np.ndarray, xy: np.ndarray, xx: np.ndarray) -> np.ndarray:
    return (yy + xx) / 2 + cv2.magnitude((yy - xx) / 2, xy)
