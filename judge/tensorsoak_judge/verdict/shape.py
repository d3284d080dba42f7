"""Describing a floor with as few pieces as its noise justifies.

A piece is a steady slope, a ramp that ends, a ramp that begins, a step, or a warm-up's decaying
curve. Each must pay for itself in squared error, so noise is not mistaken for shape. Time here is
the share of the run, from 0 to 1.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.recording import Floats

MAX_PIECES = 14
WARM_UP_CONSTANTS = np.geomspace(0.008, 0.22, 22)
# Healthy services settle by the first share of the run, and step by the second.
SETTLED_BY = 0.55
STEPPED_BY = 0.7
# In units of the noise's variance. A slope has no position to choose, so it is cheaper.
PRICE = 14.0
SLOPE_PRICE = 10.0
LATE_PRICE = 20.0


class Piece(IntEnum):
    SLOPE = 0
    STEP = 1
    RAMP_UNTIL = 2
    RAMP_FROM = 3
    WARM_UP = 4


@dataclass(frozen=True)
class Step:
    at: float
    height: float


@dataclass(frozen=True)
class Shape:
    """The floor is a constant, plus `trend`, `warm_up` and the steps."""

    at: Floats
    trend: Floats
    warm_up: Floats
    steps: tuple[Step, ...]
    bends: tuple[float, ...]
    fitted: Floats
    residual: Floats

    def trend_between(self, start: float, stop: float) -> float:
        first, last = np.interp([start, stop], self.at, self.trend)
        return float(last - first)


def fit_shape(
    at: Floats, values: Floats, noise: float, may_step: NDArray[np.bool_], share_of_run: float
) -> Shape:
    """A life that is only a share of the run may spend more of itself warming up."""
    kinds, places, columns, prices = _catalogue(at, may_step, share_of_run)
    scaled = (values - values[0]) / noise
    chosen = _choose(columns, scaled, prices)
    # Correlated noise wanders, and would be taken for shape: choose again with that taken out.
    residual = scaled - _design(columns, chosen) @ _solve(columns, chosen, scaled)
    memory = _correlation(residual)
    if memory > 0:
        white = _whiten(np.column_stack([np.ones(len(at)), scaled, columns]), memory)
        spread = max(1.0, float(_whiten(residual[:, None], memory).std()))
        chosen = _choose(white[:, 2:], white[:, 1] / spread, prices, constant=white[:, 0])
    weights = _solve(columns, chosen, values)
    parts = columns[:, chosen] * weights[1:]
    kind = kinds[chosen]
    fitted = weights[0] + parts.sum(axis=1)
    steps = [
        Step(float(places[piece]), float(weight))
        for piece, weight in zip(chosen, weights[1:], strict=True)
        if kinds[piece] == Piece.STEP
    ]
    bent = (kind == Piece.RAMP_UNTIL) | (kind == Piece.RAMP_FROM)
    return Shape(
        at=at,
        trend=parts[:, bent | (kind == Piece.SLOPE)].sum(axis=1),
        warm_up=parts[:, kind == Piece.WARM_UP].sum(axis=1),
        steps=tuple(sorted(steps, key=lambda step: step.at)),
        bends=tuple(sorted(places[chosen][bent].tolist())),
        fitted=fitted,
        residual=values - fitted,
    )


def _catalogue(
    at: Floats, may_step: NDArray[np.bool_], share_of_run: float
) -> tuple[NDArray[np.intp], Floats, Floats, Floats]:
    """Every piece on offer: its kind, its place, its column of values, and its price."""
    now = at[:, None]
    # A step is placed at the earliest time that it can have come.
    steps = at[:-1][may_step]
    bends = np.linspace(0, 1, 65)
    bends = bends[(bends > at[0]) & (bends < at[-1])]
    constants = WARM_UP_CONSTANTS / max(share_of_run, 0.4)
    offers = [
        (Piece.SLOPE, np.zeros(1), now, np.array([SLOPE_PRICE])),
        (Piece.STEP, steps, now > steps, np.where(steps < STEPPED_BY, PRICE - 1, LATE_PRICE)),
        (
            Piece.RAMP_UNTIL,
            bends,
            np.minimum(now, bends),
            np.where(bends < SETTLED_BY / share_of_run, PRICE, LATE_PRICE),
        ),
        (Piece.RAMP_FROM, bends, np.maximum(now - bends, 0), np.full(len(bends), PRICE)),
        (
            Piece.WARM_UP,
            constants,
            -np.exp(-(now - at[0]) / constants),
            np.full(len(constants), PRICE - 1),
        ),
    ]
    return (
        np.concatenate([np.full(len(places), kind) for kind, places, _, _ in offers]),
        np.concatenate([places for _, places, _, _ in offers]),
        np.hstack([columns for _, _, columns, _ in offers]).astype(float),
        np.concatenate([prices for _, _, _, prices in offers]),
    )


def _choose(
    columns: Floats, values: Floats, prices: Floats, constant: Floats | None = None
) -> list[int]:
    """Adds the best piece while one pays, and after each reconsiders those already chosen."""
    level = np.ones(len(values)) if constant is None else constant
    sizes = (columns**2).sum(axis=0)

    def best_addition(chosen: list[int]) -> tuple[float, list[int]]:
        basis = np.linalg.qr(np.column_stack([level, columns[:, chosen]]))[0]
        left = values - basis @ (basis.T @ values)
        # Not `@`: at this size BLAS wakes its threads, which costs tenfold on a busy machine.
        shared = np.einsum("ij,ik->jk", basis, columns)
        fresh = np.maximum(sizes - (shared**2).sum(axis=0), 0) + 1e-9
        profit = np.einsum("i,ik->k", left, columns) ** 2 / fresh - prices
        best = int(profit.argmax())
        cost = float(left @ left + prices[chosen].sum())
        return (cost - profit[best], [*chosen, best]) if profit[best] > 0 else (cost, chosen)

    def descend(chosen: list[int]) -> tuple[float, list[int]]:
        cost = np.inf
        for _ in range(3 * MAX_PIECES):
            options = [best_addition(chosen)] if len(chosen) < MAX_PIECES else []
            options += [best_addition([p for p in chosen if p != piece]) for piece in chosen]
            best_cost, best = min(options)
            if best_cost > cost - 1e-3:
                break
            cost, chosen = best_cost, best
        return cost, chosen

    # A greedy search keeps its first guess too readily, so it also starts from a warm-up.
    middling_warm_up = len(prices) - len(WARM_UP_CONSTANTS) // 3
    return min(descend([]), descend([middling_warm_up]), descend([0, middling_warm_up]))[1]


def _design(columns: Floats, chosen: list[int]) -> Floats:
    return np.column_stack([np.ones(len(columns)), columns[:, chosen]])


def _solve(columns: Floats, chosen: list[int], values: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(_design(columns, chosen), values, rcond=None)[0], dtype=float)


def _correlation(residual: Floats) -> float:
    if len(residual) < 16 or residual.std() < 0.5:
        return 0.0
    measured = residual[1:] @ residual[:-1] / (residual @ residual)
    # The first fit absorbed some of the wandering, so the measurement is too low.
    return float(np.clip(measured + 0.2, 0, 0.85))


def _whiten(columns: Floats, memory: float) -> Floats:
    return np.vstack([columns[:1] * np.sqrt(1 - memory**2), columns[1:] - memory * columns[:-1]])
