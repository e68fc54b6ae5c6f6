"""What a refit changed: who moved, and which clusters grew, split or vanished."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..messages.words import counted, listed
from .findings import Findings
from .wording import percent

NOTABLE = 0.05  # of a cluster's rows, gained or lost


@dataclass(frozen=True)
class Movement:
    """The same rows, by the cluster that the earlier model gives each and by the one it has now."""

    flows: pd.DataFrame  # counts of rows: earlier numbers down, new ones across
    before: pd.Series  # each earlier cluster's size when it was fitted
    after: pd.Series
    newcomers: list[int]  # the clusters that lie far from every earlier one

    @classmethod
    def of(cls, found: Findings) -> "Movement | None":
        if (flows := found.changes) is None:
            return None
        sizes = pd.Series(found.earlier_sizes, flows.index), flows.sum()
        if flows.to_numpy().dtype.kind == "f":  # Fractional weights count one a row, on average.
            flows = (flows * found.rows / flows.to_numpy().sum()).round().astype(int)
        return cls(flows, sizes[0], sizes[1], list(found.newcomers))

    @property
    def kept(self) -> pd.Index:
        return self.flows.index.intersection(self.flows.columns)

    @property
    def moved(self) -> int:
        return int(self.flows.to_numpy().sum() - sum(self.flows.at[c, c] for c in self.kept))

    @property
    def growth(self) -> pd.Series:
        """By cluster that carries on, its relative change in size, if that is notable."""
        before, after = self.before[self.kept], self.after[self.kept]
        growth = (after - before) / before
        return growth[growth.abs() >= NOTABLE]

    @property
    def vanished(self) -> list[int]:
        return self.flows.index.difference(self.flows.columns).tolist()

    @property
    def sources(self) -> dict[int, int]:
        """By new cluster, the earlier one that gave it the most rows."""
        new = self.flows.columns.difference([*self.flows.index, *self.newcomers]).tolist()
        return {cluster: int(self.flows[cluster].idxmax()) for cluster in new}

    def sentences(self) -> list[str]:
        flows, before = self.flows, self.flows.sum(axis=1)
        lines = [f"{self._stayed()}{self._largest_move()}."]
        for new, source in self.sources.items():
            share = percent(flows.at[source, new] / max(before[source], 1))
            lines.append(
                f"Cluster {source} split: {share} of its rows are in the new cluster {new}."
            )
        lines += [
            f"Cluster {new} is new, and far from every earlier one." for new in self.newcomers
        ]
        for gone in self.vanished:
            flows = self.flows.drop(columns=self.newcomers if len(self.kept) else [])
            before, heir = flows.sum(axis=1), flows.loc[gone].idxmax()
            share = percent(flows.at[gone, heir] / max(before[gone], 1))
            fate = f"{share} of its rows are now in cluster {heir}"
            lines.append(f"Cluster {gone} vanished: {fate if before[gone] else 'it has no rows'}.")
        growth = self.growth.drop(list(self.sources.values()), errors="ignore")
        for verb, clusters in (
            ("Grew", growth.index[growth > 0]),
            ("Shrank", growth.index[growth < 0]),
        ):
            if parts := [
                f"cluster {c} ({self.before[c]:,.0f} to {self.after[c]:,.0f})" for c in clusters
            ]:
                lines.append(f"{verb}: {listed(parts)}.")
        return lines

    def to_dict(self) -> dict[str, Any]:
        growth = self.growth
        return {
            "earlier": self.flows.index.tolist(),
            "new": self.flows.columns.tolist(),
            "rows": self.flows.to_numpy().tolist(),
            "moved": self.moved,
            "grew": growth.index[growth > 0].tolist(),
            "shrank": growth.index[growth < 0].tolist(),
            "split": sorted(set(self.sources.values())),
            "appeared": sorted([*self.sources, *self.newcomers]),
            "vanished": self.vanished,
            "summary": " ".join(self.sentences()),
        }

    def _stayed(self) -> str:
        if not self.moved:
            return "Every row is in the cluster that the earlier model gives it"
        stayed = percent(1 - self.moved / self.flows.to_numpy().sum())
        return (
            f"The earlier model gives {stayed} of the rows the same cluster, "
            f"and {counted(self.moved, 'row')} moved"
        )

    def _largest_move(self) -> str:
        moves = self.flows.unstack().drop([(c, c) for c in self.kept])
        if not self.moved:
            return ""
        new, earlier = moves.idxmax()
        return f": {moves.max():,} of them from cluster {earlier} to {new}"
