from .inference.estimator import AgeEstimator as AgeEstimator
from .inference.results import Face as Face
from .inference.results import Person as Person
from .inference.results import VideoError as VideoError
from .inference.video.tracker import Tracker as Tracker
from .utils.errors import InputError as InputError
