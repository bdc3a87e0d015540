"""Training batches that are all the same size."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from mmengine.registry import DATA_SAMPLERS
from torch.utils.data import BatchSampler, Sampler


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
