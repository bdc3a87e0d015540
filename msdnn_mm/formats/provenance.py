"""What made a model's weights: its recipe, and every set that it or its ancestors saw."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any


@dataclass(frozen=True)
class SeenSet:
    """One set's images, which trained or validated some weights.

    Attributes:
        name: The set's name.
        role: ``train`` or ``val``.
        images: How many there were, if that is known.
        fingerprint: Of their list, by which it can be recognised later.
        people_of: The set whose people they show, if that is known.
        contents: A digest of the pictures and their ages, which no move or renaming changes.
        pictures: Their identities, joined. Fewer than ``images`` where some are not known.
        people: Each person's median age, under a hash of their name.
        settings: The dataset config that finds the images again.
    """

    name: str
    role: str
    images: int | None = None
    fingerprint: str | None = None
    people_of: str = ""
    contents: str | None = None
    pictures: bytes = field(default=b"", repr=False)
    people: Mapping[str, float] = field(default_factory=dict, repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def name_only(self) -> "SeenSet":
        """Without what would tell whose photos they were, or where they are kept."""
        return SeenSet(self.name, self.role, self.images, self.fingerprint, self.people_of)

    def to_data(self) -> dict[str, Any]:
        data = vars(self) | {"pictures": base64.b64encode(self.pictures).decode()}
        return {name: value for name, value in data.items() if value}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "SeenSet":
        return cls(**{**data, "pictures": base64.b64decode(data.get("pictures", ""))})


@dataclass(frozen=True)
class Provenance:
    """Where a model came from.

    Attributes:
        name: The run's name on a leaderboard.
        config: Its config's file name.
        recipe: A digest of its settings. Runs are repeats if all but their seeds are the same.
        seed: Its seed.
        epoch: The epochs trained.
        fingerprint: Of all its training lists together.
        age_range: The lowest and highest training age.
        sets: What trained and validated it.
        ancestors: What trained and validated the models that it was fine-tuned from or taught by,
            and theirs.
        gaps: Why those may not be all. With any, no test is known to be free of leaks.
    """

    name: str = ""
    config: str = ""
    recipe: str | None = None
    seed: int | None = None
    epoch: int | None = None
    fingerprint: str | None = None
    age_range: tuple[float, float] | None = None
    sets: tuple[SeenSet, ...] = ()
    ancestors: tuple[SeenSet, ...] = ()
    gaps: tuple[str, ...] = ()

    @property
    def lineage(self) -> tuple[SeenSet, ...]:
        """Every set that these weights owe something to."""
        return self.sets + self.ancestors

    def in_role(self, role: str) -> list[SeenSet]:
        """The run's own ``train`` or ``val`` sets."""
        return [seen for seen in self.sets if seen.role == role]

    def descended_from(self, parents: Iterable["Provenance"]) -> "Provenance":
        """This provenance with all that ``parents`` saw among its ancestors, each set once."""
        sets, gaps = list(self.lineage), list(self.gaps)
        for parent in parents:
            sets += [seen for seen in parent.lineage if seen not in sets]
            gaps += [gap for gap in parent.gaps if gap not in gaps]
        return replace(self, ancestors=tuple(sets[len(self.sets) :]), gaps=tuple(gaps))

    def shareable(self) -> "Provenance":
        """With the names of the sets alone, for a file that leaves the machine."""
        sets, ancestors = (tuple(map(SeenSet.name_only, s)) for s in (self.sets, self.ancestors))
        return replace(self, sets=sets, ancestors=ancestors)

    def to_data(self) -> dict[str, Any]:
        trained = self.in_role("train")
        return vars(self) | {
            "data": "+".join(seen.name for seen in trained),
            "images": sum(seen.images or 0 for seen in trained),
            "sets": [seen.to_data() for seen in self.sets],
            "ancestors": [seen.to_data() for seen in self.ancestors],
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Provenance":
        """Read what :meth:`to_data` gave. Version 1 had no sets, but named their union."""
        known = {f.name: data[f.name] for f in fields(cls) if data.get(f.name) is not None}
        known |= {name: tuple(known[name]) for name in ("age_range", "gaps") if name in known}
        if "sets" in data:
            known |= {n: tuple(map(SeenSet.from_data, data[n])) for n in ("sets", "ancestors")}
        elif "data" in data:
            settings = data.get("datasets", {})
            train = SeenSet(data["data"], "train", data["images"], data["fingerprint"])
            known["sets"] = (replace(train, settings=settings.get("train", {})),)
            if "val" in settings or not settings:
                known["sets"] += (SeenSet(data["data"], "val", settings=settings.get("val", {})),)
        else:
            known["gaps"] = ("the model does not say what it was trained on",)
        return cls(**known)
