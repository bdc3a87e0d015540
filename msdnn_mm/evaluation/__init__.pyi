from .mm_metrics import MAE as MAE
from .mm_metrics import CumulativeScore as CumulativeScore
