import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from msdnn_mm import AgeEstimator, InputError
from msdnn_mm.formats.calibration import Calibration
from msdnn_mm.inference.claims import Evidence

ADULTS = [*range(20, 40)] * 5
EVERYONE = [*range(100)] * 5


def calibrated_on(ages):
    ages = np.array(ages, dtype=float)
    errors = np.random.default_rng(0).normal(0, 3, len(ages))
    return Calibration.fit(ages, ages + errors, np.ones(len(ages)))


@pytest.fixture
def face_from(hopper, monkeypatch):
    """Makes every estimator claim the given evidence, and returns a face from one."""

    def predict(evidence):
        monkeypatch.setattr(Evidence, "of", lambda description: evidence)
        return AgeEstimator().predict(hopper)[0]

    return predict


@pytest.mark.parametrize(
    ("trained", "validated", "asked", "reason"),
    [
        ((20, 39), ADULTS, 18, "no training face was under 18"),
        ((20, 39), ADULTS, 20, "no training face was under 20"),
        ((20, 39), ADULTS, 40, "no training face was 40 or over"),
        ((20, 39), EVERYONE, 18, "no training face was under 18"),
        ((2, 39), [*ADULTS, 2], 18, "too few validation faces were under 18"),
        ((0, 99), ADULTS, 65, "too few validation faces were 65 or over"),
        ((0, 99), [10, 30], 18, "it had 2"),
        ((0, 99), None, 18, "not calibrated"),
        (None, ADULTS, 18, "too few validation faces were under 18"),
    ],
)
def test_without_grounds_there_is_a_reason_and_no_probability(
    face_from, trained, validated, asked, reason
):
    face = face_from(Evidence(trained, validated and calibrated_on(validated)))
    assert face.probability_at_least(asked) is None and reason in face.note(asked)
    assert face.to_dict(asked)["probability_at_least"] is None


@pytest.mark.parametrize("asked", [21, 30, 39])
def test_a_narrow_model_answers_within_its_range_and_still_names_it(face_from, asked):
    face = face_from(Evidence((20, 39), calibrated_on(ADULTS)))
    assert face.probability_at_least(asked) > 0.9
    assert face.model_age_range == (20, 39) and "20 to 39" in face.note(asked)


def test_stray_labels_do_not_hide_a_narrow_range():
    assert "20 to 39" in Evidence((2, 99), calibrated_on([2, *ADULTS, 99])).range_warning
    assert Evidence((0, 99), calibrated_on(EVERYONE)).note(18) is None


def test_an_older_model_is_judged_by_its_training_range_alone():
    calibration = replace(calibrated_on(ADULTS), tested_ages=None)
    assert Evidence((20, 39), calibration).why_no_probability(30) is None
    assert "under 18" in Evidence((20, 39), calibration).why_no_probability(18)
    assert "does not record" in Evidence(None, calibration).why_no_probability(30)


def test_a_version_1_model_with_twelve_validation_faces_gives_no_probability(root, hopper):
    (face,) = AgeEstimator(root / "tests/formats/v1/model.onnx").predict(hopper)
    assert face.model_age_range == (8, 89.5) and face.interval
    assert face.probability_at_least(18) is None and "it had 12" in face.note()


def test_an_age_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="number of years"):
        Evidence((0, 99), None).why_no_probability(float("nan"))


def test_every_format_gives_the_range_and_the_reason(face_from, hopper, tmp_path, msdnn):
    note = face_from(Evidence((20, 39), calibrated_on(ADULTS))).note()
    hopper.save(tmp_path / "a.png")
    table, rows, line = (
        msdnn("predict", tmp_path / "a.png", "--format", form)[1].splitlines()
        for form in ("table", "csv", "jsonl")
    )
    assert table[0] == note and "20 to 39" in table[2] and "%" not in table[2]
    (row,) = csv.DictReader(rows)
    assert [row[key] for key in ("model_age_low", "model_age_high", "note")] == ["20", "39", note]
    assert row["low"] and not row["probability_at_least_18"]
    (face,) = json.loads(line[0])["faces"]
    assert (face["model_age_range"], face["note"]) == ([20, 39], note)
