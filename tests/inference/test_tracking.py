"""The tracker on made-up sightings, whose true owners are known."""

import numpy as np
import pytest
from PIL import Image

from msdnn_mm import AgeEstimator, Face, InputError, Tracker
from msdnn_mm.inference.video.sightings import Sighting

EVIDENCE = AgeEstimator().evidence
STEP = 1 / 6
SCENES = [Image.linear_gradient("L").rotate(turn).convert("RGB") for turn in (0, 90)]


def seen(x, age, looks=0, quality=1.0, score=0.999):
    """A face of 100 px. Those with different ``looks`` are 0.6 alike, as strangers may be."""
    appearance = np.sqrt(0.6) * np.eye(9)[8] + np.sqrt(0.4) * np.eye(9)[looks]
    face = Face((x, 0, x + 100, 100), None, score, age, None, None, 3.0, EVIDENCE)
    return Sighting(face, quality, appearance)


def follow(frames, scenes=None):
    coming = iter(frames)
    tracker = Tracker(lambda *_: next(coming), EVIDENCE, 0.9)
    for index, scene in enumerate(scenes or [0] * len(frames)):
        tracker.update(SCENES[scene], index * STEP)
    return tracker


def summary(tracker):
    return [
        (round(person.age), round(person.first_seen / STEP), round(person.last_seen / STEP))
        for person in tracker.people()
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_child_and_an_adult_who_cross_stay_apart(seed):
    random = np.random.default_rng(seed)
    speed, bounces, frames = random.uniform(10, 50), seed % 2, []
    for step in range(-10, 11):
        x = speed * (abs(step) if bounces else step)
        child, adult = seen(x, 11 + random.normal(0, 0.5)), seen(-x, 22 + random.normal(0, 0.5), 1)
        frames.append([adult] if abs(x) < 40 else [child, adult][:: random.choice([1, -1])])
    assert sorted(summary(follow(frames))) == [(11, 0, 20), (22, 0, 20)]


def test_two_of_one_age_who_cross_keep_their_own_ages():
    frames = [[seen(30 * step, 30, 0), seen(-30 * step, 34, 1)] for step in range(-6, 7)]
    assert summary(follow(frames)) == [(30, 0, 12), (34, 0, 12)]


def test_a_cut_needs_a_close_likeness_and_a_cut_back_finds_the_same_person():
    frames = [[seen(0, 30, 0)]] * 6 + [[seen(0, 33, 1)]] * 6 + [[seen(900, 30, 0)]] * 6
    assert summary(follow(frames, [0] * 6 + [1] * 6 + [0] * 6)) == [(30, 0, 17), (33, 6, 11)]


def test_a_child_in_an_adults_place_is_another_person_though_no_cut_shows():
    assert summary(follow([[seen(0, 19)]] * 6 + [[seen(0, 12, 1)]] * 6)) == [
        (19, 0, 5),
        (12, 6, 11),
    ]


def test_a_grimace_changes_neither_person_nor_age_but_a_lasting_change_is_someone_else():
    adult, child = [seen(0, 33)], [seen(0, 11)]
    assert summary(follow([adult] * 6 + [child] * 6 + [adult])) == [(33, 0, 12)]
    assert [age for age, *_ in summary(follow([adult] * 6 + [child] * 18))] == [33, 11]


def test_a_moments_misreading_or_a_false_box_is_nobody():
    frames = (
        [[seen(0, 30)]] * 6 + [[seen(0, 8, 1)]] * 2 + [[seen(0, 30), seen(500, 50, score=0.95)]]
    )
    assert summary(follow(frames)) == [(30, 0, 8)]


def test_many_frames_give_one_photos_interval_and_the_best_frames_age():
    (one,) = follow([[seen(0, 30)]]).people()
    (many,) = follow([[seen(0, 30)], [seen(0, 36, quality=0.05)]] * 100).people()
    assert (many.age, many.interval) == (pytest.approx(30), pytest.approx(one.interval))
    assert many.probability_at_least(30) == pytest.approx(one.probability_at_least(30))


def test_someone_long_gone_can_be_forgotten_and_time_cannot_run_back():
    tracker = follow([[seen(0, 30)]] + [[]] * 40 + [[seen(0, 30)]])
    assert [person.id for person in tracker.pop_departed()] == [1]
    assert [person.id for person in tracker.people()] == [2]
    with pytest.raises(InputError, match="never falls"):
        tracker.update(Image.new("RGB", (1, 1)), 0)
