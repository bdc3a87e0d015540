"""Label files, dataset layouts, splits and the crop cache. Only the MM datasets need torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
