"""The pretrained weights that we fetch from the Hugging Face hub, each known by its hash."""

import hashlib
from dataclasses import dataclass
from functools import cache

from msdnn_mm.utils.errors import InputError, import_extra

_FILE = "model.safetensors"


@dataclass(frozen=True)
class HubFile:
    """A repository's ``model.safetensors``. A head means nothing on any other weights."""

    repository: str
    sha256: str

    @property
    def alias(self) -> str:
        """What an exported model calls it."""
        return f"{self.sha256}.safetensors"

    def path(self) -> str:
        """Where it is on this machine. The first time, it is downloaded with a progress bar."""
        return _checked_path(self)


HUB_FILES = {
    "siglip_base": HubFile(
        "google/siglip-base-patch16-224",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
    "dinov2_small": HubFile(
        "timm/vit_small_patch14_dinov2.lvd142m",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
}


@cache
def _checked_path(file: HubFile) -> str:
    hub, repository = import_extra("huggingface_hub", "hub"), file.repository
    # Once the file is here, the hub is never asked again.
    path = hub.try_to_load_from_cache(repository, _FILE)
    try:
        path = path if isinstance(path, str) else hub.hf_hub_download(repository, _FILE)
    except Exception as error:  # The hub and the network each have their own.
        raise InputError(
            f"{repository} could not be downloaded ({type(error).__name__}). Check the network, "
            "or copy its folder from the Hugging Face cache of a machine that has one."
        ) from error
    content = hashlib.sha256()
    with open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            content.update(block)
    if content.hexdigest() != file.sha256:
        raise InputError(f"{path} is not the file that we know. Delete it, and run again.")
    return path
