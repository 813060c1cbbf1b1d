"""Strokes generated from a true mask, for the sets that come without any."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt


class Hand(NamedTuple):
    strokes: int  # for each class
    width: int
    is_careful: bool  # otherwise only the middle of a stroke stays inside its class


HANDS = {"strokes": Hand(8, 3, True), "few": Hand(2, 3, True), "sloppy": Hand(4, 7, False)}


def generate_strokes(truth: np.ndarray, kind: str = "strokes", seed: int = 0) -> np.ndarray:
    """Marks like `truth`: wandering strokes of a tenth of the image's side, which turn at a class's edge."""
    hand, random = HANDS[kind], np.random.default_rng(seed)
    marks = np.zeros(truth.shape, np.uint8)
    for number in np.unique(truth[truth > 0]):
        depths = distance_transform_edt(np.pad(truth == number, 1))[1:-1, 1:-1]
        inside = depths >= min(2.5 if hand.is_careful else 1, depths.max())
        painted = np.zeros_like(marks)
        for start in random.choice(np.argwhere(inside), hand.strokes):
            path = wander(inside, start, int(truth.size**0.5 / 10), random)
            cv2.polylines(painted, [path[:, ::-1].astype(np.int32)], False, 1)
        painted = cv2.dilate(painted, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (hand.width,) * 2)) > 0
        marks[painted & (truth == number) if hand.is_careful else painted] = number
    return marks


def wander(inside: np.ndarray, start: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    path, heading = [start + 0.5] * 2, random.uniform(0, 2 * np.pi)
    for turn in random.normal(0, 0.12, length):
        for swerve in (turn, 0.6, -0.6, 1.3, -1.3):
            place = path[-1] + (np.sin(heading + swerve), np.cos(heading + swerve))
            if (place >= 0).all() and (place < inside.shape).all() and inside[tuple(place.astype(int))]:
                path.append(place)
                heading += swerve
                break
    return np.array(path)
