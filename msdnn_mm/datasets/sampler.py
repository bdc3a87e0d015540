"""Which images a training batch gets."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from mmengine.dataset import DefaultSampler
from mmengine.registry import DATA_SAMPLERS
from torch.utils.data import BatchSampler, Sampler

from msdnn_mm.utils.errors import InputError

_BAND_YEARS = 5


@DATA_SAMPLERS.register_module()
class BalancedSampler(DefaultSampler):
    """Draws each image by its source's weight, and rare ages more often.

    An epoch is as long as the dataset. An image that is due 2.4 times in it comes twice or three
    times, never none or five.

    Args:
        dataset: One of ours, or any of MM's wrappers round them.
        balance_ages: 0 leaves the ages as they are, 1 draws each five-year band equally often,
            and 0.5 draws a band by the square root of its share.
    """

    def __init__(self, dataset: Any, balance_ages: float = 0, **kwargs: Any) -> None:
        if not 0 <= balance_ages <= 1:
            raise InputError(f"balance_ages is from 0 to 1, not {balance_ages}.")
        super().__init__(dataset, **kwargs)
        entries = map(dataset.get_data_info, range(len(dataset)))
        ages, weights = np.array([(e["gt_age"], e.get("sampling_weight", 1)) for e in entries]).T
        bands = (ages // _BAND_YEARS).astype(int)
        weights = weights / np.bincount(bands, weights)[bands] ** balance_ages
        self.due = weights / weights.sum() * self.total_size

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation(len(self.due))
        steps = np.arange(self.total_size) + random.random()
        drawn = order[np.searchsorted(self.due[order].cumsum()[:-1], steps)]
        return iter(random.permutation(drawn)[self.rank :: self.world_size].tolist())


@DATA_SAMPLERS.register_module()
class FullBatchSampler(BatchSampler):
    """Tops up an epoch's last batch from its first.

    A last batch of one or two images upsets batch norm, and a new shape makes a compiled model
    compile again. Dropping it would leave a very small set with no batch at all.
    """

    def __init__(self, sampler: Sampler[int] | Sequence[int], batch_size: int) -> None:
        super().__init__(sampler, batch_size, drop_last=False)

    def __iter__(self) -> Iterator[list[int]]:
        indices = cycle(self.sampler)
        for _ in range(len(self)):
            yield list(islice(indices, self.batch_size))
