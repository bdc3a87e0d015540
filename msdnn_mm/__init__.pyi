from .inference.estimator import AgeEstimator as AgeEstimator
from .inference.results import Face as Face
from .utils.errors import InputError as InputError
