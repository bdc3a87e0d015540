from .dataset import AFAD as AFAD
from .dataset import CACD as CACD
from .dataset import FGNET as FGNET
from .dataset import MORPH2 as MORPH2
from .dataset import AgeCSV as AgeCSV
from .dataset import AgeDataset as AgeDataset
from .dataset import UTKFace as UTKFace
