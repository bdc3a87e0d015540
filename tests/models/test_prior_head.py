import pytest
import torch

from msdnn_mm import AgeEstimator, InputError
from msdnn_mm.models import AgeDistributionHead, AgePriorHead
from msdnn_mm.models.heads.prior import SourceAges
from msdnn_mm.weights.mm_loaders import load_checkpoint

# One feature marks the source, and says nothing else about the age.
AGES = {"mixed": torch.tensor([8.0, 8, 8, 40]), "adults": torch.tensor([40.0] * 4)}
FEATURES = (torch.tensor([[0.0]] * 4 + [[1.0]] * 4),)
SAMPLES = {"gt_age": torch.cat([*AGES.values()]), "source": ["mixed"] * 4 + ["adults"] * 4}
SOURCES = {name: SourceAges(ages, torch.ones(4)) for name, ages in AGES.items()}


def ages_after_training(head):
    optimiser = torch.optim.SGD(head.parameters(), lr=2)
    for _ in range(200):
        optimiser.zero_grad()
        head.loss(FEATURES, SAMPLES)["loss"].backward()
        optimiser.step()
    return head.read(head(FEATURES))[0][[0, 4]].tolist()


def test_the_mark_of_a_set_of_adults_does_not_come_to_mean_an_adult():
    torch.manual_seed(0)
    corrected = AgePriorHead(1, prior="mixed")
    corrected.start_from(SAMPLES["gt_age"])
    corrected.train_on(SOURCES)
    # The median of 8, 8, 8 and 40, each blurred by two years, is 8 + 2 * 0.43.
    assert ages_after_training(corrected) == pytest.approx([8.86, 8.86], abs=0.3)
    assert ages_after_training(AgeDistributionHead(1)) == pytest.approx([8.86, 40], abs=0.5)


@pytest.mark.parametrize(("prior", "median"), [("adults", 40), ((10, 50), 30), ("training", 38.4)])
def test_without_evidence_an_age_is_the_priors_median(prior, median):
    head = AgePriorHead(1, prior=prior)
    head.train_on(SOURCES)
    assert head.read(torch.zeros(1, 126))[0].item() == pytest.approx(median, abs=0.3)


def test_minors_can_be_given_more_weight_in_the_prior():
    head = AgePriorHead(1, prior="mixed", weight_of_minors=3)
    head.train_on(SOURCES)
    # Three children at three times the weight, to one adult. Every year also gets 1e-4.
    assert head.log_prior.exp()[:18].sum().item() == pytest.approx(0.9 + 18e-4, abs=1e-4)


def test_a_prior_that_names_no_source_is_refused():
    with pytest.raises(InputError, match="none of mixed, adults"):
        AgePriorHead(1, prior="typo").train_on(SOURCES)


def test_the_prior_is_saved_averaged_and_exported(tmp_path, make_runner, msdnn, hopper):
    options = ["model.head.type=AgePriorHead", "model.head.prior=[2,6]"]
    make_runner(tmp_path, *options, "optim_wrapper.optimizer.lr=0").train()
    assert load_checkpoint(tmp_path)["state_dict"]["head.log_prior"].exp()[:10].sum() > 0.95
    assert msdnn("export", tmp_path, tmp_path / "m.onnx")[0] == 0
    (face,) = AgeEstimator(tmp_path / "m.onnx").predict(hopper)
    assert face.age == pytest.approx(4, abs=0.5)
    # Fine-tuning starts from the same ages, with a plain head that can learn another prior.
    tuned = make_runner(
        tmp_path / "tuned", "optim_wrapper.optimizer.lr=0", finetune_from=str(tmp_path)
    )
    assert type(tuned.train().head) is AgeDistributionHead
    assert AgeEstimator(tmp_path / "tuned").predict(hopper)[0].age == pytest.approx(
        face.age, abs=0.2
    )
    # And the other way: a plain model can be tuned on several sets, with a prior of its own.
    options = ["model.head.type=AgePriorHead", "model.head.prior=[40,50]"]
    options += ["optim_wrapper.optimizer.lr=0"]
    make_runner(tmp_path / "again", *options, finetune_from=str(tmp_path / "tuned")).train()
    assert AgeEstimator(tmp_path / "again").predict(hopper)[0].age == pytest.approx(45, abs=1)
