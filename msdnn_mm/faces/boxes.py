"""Arithmetic on arrays of (x1, y1, x2, y2) boxes."""

import numpy as np


def squared(boxes: np.ndarray) -> np.ndarray:
    """The smallest square round each box."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True), 1) / 2
    return np.concatenate([centres - reach, centres + reach], axis=1)


def best_of_overlapping(
    boxes: np.ndarray, scores: np.ndarray, threshold: float, overlap: float, nested: bool = False
) -> list[int]:
    """Non-maximum suppression. With ``nested``, overlap is a share of the smaller box."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > threshold)]
    if len(order) < 2:
        return order.tolist()
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    kept = []
    while len(order):
        top, order = order[0], order[1:]
        kept.append(int(top))
        box, others = boxes[top], boxes[order]
        sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
        shared = np.maximum(sides, 0).prod(axis=1)
        whole = (
            np.minimum(areas[top], areas[order]) if nested else areas[top] + areas[order] - shared
        )
        order = order[shared <= overlap * whole]
    return kept
