from .base import AgeDataset as AgeDataset
from .sets import AFAD as AFAD
from .sets import CACD as CACD
from .sets import FGNET as FGNET
from .sets import MORPH2 as MORPH2
from .sets import AgeCSV as AgeCSV
from .sets import UTKFace as UTKFace
