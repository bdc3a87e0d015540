"""Our detector against facenet-pytorch's, on the annotated faces of FG-NET and dlib's photos.

Usage: MSDNN_DATA=... python benchmarks/detection.py [fgnet] [group_photos] [FOLDER ...]

For any other folder there, such as ``no_people``, it counts the pictures that are given a face.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from facenet_pytorch import MTCNN

from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.photos import find_photos, read_photo
from msdnn_mm.locations import data_home

# The points of each 68-point scheme whose means are the eyes, the nose and the mouth corners.
FGNET_POINTS = ([31], [36], [67], [48], [54])
DLIB_POINTS = (range(36, 42), range(42, 48), [30], [48], [54])
# A detection is of an annotated face if its landmarks are this near, in eye distances.
MATCH = 0.5


def fgnet() -> Iterator[tuple[Path, list[np.ndarray]]]:
    for photo in find_photos(data_home() / "fgnet"):
        lines = (photo.parents[1] / "points" / f"{photo.stem.lower()}.pts").read_text().splitlines()
        points = np.loadtxt(lines[3:71])
        yield photo, [np.array([points[list(group)].mean(0) for group in FGNET_POINTS])]


def group_photos() -> Iterator[tuple[Path, list[np.ndarray]]]:
    folder, faces = data_home() / "group_photos", {}
    for listing in folder.glob("*_with_face_landmarks.xml"):
        for image in ElementTree.parse(listing).iter("image"):
            faces[image.get("file")] = [
                np.array([[part.get("x"), part.get("y")] for part in box], dtype=float)
                for box in image.iter("box")
            ]
    for photo in find_photos(folder):
        annotated = faces.get(photo.name, [])
        yield photo, [np.array([p[list(g)].mean(0) for g in DLIB_POINTS]) for p in annotated]


def landmark_error(found: list[np.ndarray], truth: np.ndarray) -> float:
    errors = [np.linalg.norm(points - truth, axis=1).mean() for points in found]
    return min(errors, default=np.inf) / np.linalg.norm(truth[0] - truth[1])


def compare(
    name: str, photos: Iterable[tuple[Path, list[np.ndarray]]], ours: FaceDetector, theirs: MTCNN
) -> None:
    errors, detections = [], np.zeros(2, dtype=int)
    for photo, annotated in photos:
        picture = read_photo(photo)
        points = theirs.detect(picture, landmarks=True)[2]
        found = (
            # Ours are measured from a pixel's corner, the annotations from its centre.
            [face.landmarks - 0.5 for face in ours.detect(picture)],
            [] if points is None else list(points.astype(float)),
        )
        detections += [len(faces) for faces in found]
        errors += [[landmark_error(faces, truth) for faces in found] for truth in annotated]
    matched = np.array(errors) < MATCH
    on_both = np.array(errors)[matched.all(axis=1)].mean(axis=0)
    only_theirs = np.sum(matched[:, 1] & ~matched[:, 0])
    print(f"{name}: {len(errors)} annotated faces; {only_theirs} found by facenet-pytorch alone")
    for column, detector in enumerate(("msdnn_mm", "facenet-pytorch")):
        hits = matched[:, column].sum()
        print(
            f"  {detector:<16} found {hits}, other detections {detections[column] - hits}, "
            f"landmark error {on_both[column]:.2%} of eye distance"
        )


def count_found(name: str, ours: FaceDetector, theirs: MTCNN) -> None:
    pictures = map(read_photo, find_photos(data_home() / name))
    found = np.array([(bool(ours.detect(p)), theirs.detect(p)[0] is not None) for p in pictures])
    print(f"{name}: {len(found)} pictures")
    for detector, column in zip(("msdnn_mm", "facenet-pytorch"), found.T, strict=True):
        print(f"  {detector:<16} finds a face in {column.sum()} ({column.mean():.1%})")


def main() -> None:
    ours, theirs = FaceDetector(), MTCNN(keep_all=True)
    annotated = {"fgnet": fgnet, "group_photos": group_photos}
    for name in sys.argv[1:] or annotated:
        if name in annotated:
            compare(name, annotated[name](), ours, theirs)
        else:
            count_found(name, ours, theirs)


if __name__ == "__main__":
    main()
