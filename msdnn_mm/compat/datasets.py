"""MMEngine's ``ConcatDataset`` lacks the method by which its ``ClassBalancedDataset`` balances."""

from collections.abc import Mapping
from typing import Any

from mmengine.dataset import ConcatDataset


class _BalanceableConcat(ConcatDataset):
    def get_cat_ids(self, idx: int) -> list[int]:
        dataset, index = self._get_ori_dataset_idx(idx)
        return self.datasets[dataset].get_cat_ids(index)


def make_balanceable(config: Any) -> None:
    """Give that method to each ``ConcatDataset`` in a dataset's config."""
    if isinstance(config, Mapping):
        if config["type"] in ("ConcatDataset", ConcatDataset):
            config["type"] = _BalanceableConcat  # type: ignore[index]
        for inner in (config.get("dataset"), *config.get("datasets", ())):
            make_balanceable(inner)
