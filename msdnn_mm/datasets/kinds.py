"""The source behind each of our dataset types, for commands that need no torch."""

from msdnn_mm.datasets import published_sets, sets
from msdnn_mm.datasets.source import Source

SOURCES: dict[str, type[Source]] = {
    "AgeCSV": sets.TableSource,
    "UTKFace": sets.UTKFaceSource,
    "FGNET": sets.FGNETSource,
    "MORPH2": sets.MORPH2Source,
    "CACD": sets.CACDSource,
    "AFAD": sets.AFADSource,
    "AgeDB": published_sets.AgeDBSource,
    "AllAgeFaces": published_sets.AllAgeFacesSource,
    "IMDBWIKI": published_sets.IMDBWIKISource,
    "APPAReal": published_sets.APPARealSource,
    "FairFace": published_sets.FairFaceSource,
    "Adience": published_sets.AdienceSource,
    "BenchmarkList": published_sets.BenchmarkSource,
}
