from .errors import InputError as InputError
from .inference.estimator import AgeEstimator as AgeEstimator
from .inference.results import Face as Face
