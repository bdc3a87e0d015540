"""Following every face from frame to frame.

The tracking libraries go by boxes alone, which merges two people who cross, and they bring OpenCV.
"""

import math
import time as clock
from collections.abc import Iterator
from itertools import groupby

from msdnn_mm.faces.photos import Photo, read_photo
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.results import Person
from msdnn_mm.inference.video.reading import Frame, Video, sampled
from msdnn_mm.inference.video.searching import FindFaces, Searcher, second_of
from msdnn_mm.inference.video.sightings import Look, Sighting, is_cut
from msdnn_mm.inference.video.track import Track
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.parallel import ordered_map

LOOKS_PER_SECOND = 6
# Someone who is out of sight for longer is a new person when they return.
LOST_SECONDS = 5.0
_UNCONFIRMED_LOST_SECONDS = 0.6
# What a face that is not yet a person pays to take a sighting from one that is.
_UNCONFIRMED_COST = 0.25
# In a face's sides: a new face this near to where another was expected is contested.
_SAME_PLACE = 0.8


class Tracker:
    """Gives one result for each person in a stream of frames. Get one from ``AgeEstimator``.

    Example:
        >>> tracker = AgeEstimator().tracker()
        >>> for frame in camera:
        ...     for person in tracker.update(frame):
        ...         print(person.id, person.box, person.age)
    """

    def __init__(self, find: FindFaces, evidence: Evidence, level: float) -> None:
        self._find, self._evidence, self._level = find, evidence, level
        self._searcher = Searcher(find)
        self._tracks: list[Track] = []
        self._departed: list[Person] = []
        self._last_look: Look | None = None
        self._time = self._last_cut = -math.inf
        self._started: float | None = None
        self._count = 0

    def update(self, frame: Photo, time: float | None = None) -> list[Person]:
        """Take the next frame, and give the people in it with their ages so far.

        Args:
            frame: An RGB array, or anything else that ``predict`` takes as a photo.
            time: Its time in seconds. By default, the time since the first call.
        """
        if time is None:
            self._started = self._started or clock.monotonic()
            time = clock.monotonic() - self._started
        if not (math.isfinite(time) and time >= self._time):
            raise InputError(f"A frame's time is in seconds and never falls, so it is not {time}.")
        return self._add(self._searcher.look(read_photo(frame), time), time)

    def follow(self, video: Video) -> Iterator[tuple[float, list[Person]]]:
        """Take some of a video's frames, on every core. Give each one's time and people."""

        def look_through(frames: list[Frame]) -> list[tuple[float, Look]]:
            searcher = Searcher(self._find)
            return [(frame.time, searcher.look(frame.picture(), frame.time)) for frame in frames]

        # No second's search depends on another's, so each can have a core.
        seconds = groupby(sampled(video, LOOKS_PER_SECOND), lambda frame: second_of(frame.time))
        for looks in ordered_map(look_through, (list(frames) for _, frames in seconds), ahead=1):
            for time, look in looks:
                yield time, self._add(look, time)

    def people(self) -> list[Person]:
        """Everyone seen so far, in order of appearance."""
        present = self._people_of(self._tracks)
        return sorted(self._departed + present, key=lambda person: (person.first_seen, person.id))

    def pop_departed(self) -> list[Person]:
        """Give and forget the people who have left, so that a camera can run for ever."""
        departed, self._departed = self._departed, []
        return departed

    def _add(self, look: Look, time: float) -> list[Person]:
        if self._last_look and is_cut(self._last_look.scene, look.scene):
            self._last_cut = time
        self._retire_tracks_unseen_in(self._time)
        self._last_look, self._time = look, time
        owners = self._owners(look.sightings)
        missed = [
            track
            for track in self._tracks
            if track.id and track.last_seen >= self._last_cut and track not in owners.values()
        ]
        for index, sighting in enumerate(look.sightings):
            if index in owners:
                owners[index].add(sighting, time)
            else:
                is_contested = any(t.distance(sighting, time) < _SAME_PLACE for t in missed)
                owners[index] = Track(sighting, time, is_contested)
                self._tracks.append(owners[index])
            if not owners[index].id and owners[index].is_person:
                self._count += 1
                owners[index].id = self._count
        return self._people_of([owners[index] for index in sorted(owners)])

    def _owners(self, sightings: list[Sighting]) -> dict[int, Track]:
        """The track of each sighting that has one. The likeliest pairs are settled first."""
        pairs = [
            (cost + _UNCONFIRMED_COST * (not track.id), index, track)
            for index, sighting in enumerate(sightings)
            for track in self._tracks
            if math.isfinite(cost := track.mismatch(sighting, self._time, self._last_cut))
        ]
        owners: dict[int, Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if index not in owners and track not in owners.values():
                owners[index] = track
        return owners

    def _retire_tracks_unseen_in(self, time: float) -> None:
        """As of the last frame, since nobody was missed in a pause between two frames."""

        def is_lost(track: Track) -> bool:
            return time - track.last_seen > (
                LOST_SECONDS if track.id else _UNCONFIRMED_LOST_SECONDS
            )

        self._departed += self._people_of(list(filter(is_lost, self._tracks)))
        self._tracks = [track for track in self._tracks if not is_lost(track)]

    def _people_of(self, tracks: list[Track]) -> list[Person]:
        return [track.person(self._evidence, self._level) for track in tracks if track.id]
