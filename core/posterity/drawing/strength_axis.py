"""An axis of −log10 P, on which 7e-641 flattens no other result."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from posterity.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINEAR_UP_TO = 20.0
_SQUEEZE = 5.0  # beyond that, this much of the axis is a factor of e
_HEADROOM = 1.08


def height_of(strength: Floats) -> Floats:
    """Return where on an axis these values of −log10 P are drawn."""
    beyond = np.maximum(strength - _LINEAR_UP_TO, 0)
    return strength - beyond + _SQUEEZE * np.log1p(beyond / _SQUEEZE)


def strength_at(height: Floats) -> Floats:
    """Undo `height_of`."""
    beyond = np.maximum(height - _LINEAR_UP_TO, 0)
    return height - beyond + _SQUEEZE * np.expm1(beyond / _SQUEEZE)


def strength_axis(axes: "Axes", name: Literal["x", "y"], most: float, label: str) -> None:
    """Make an axis run from 0 to a little past `most`, and label it."""
    top = _HEADROOM * most
    if most > 2 * _LINEAR_UP_TO:
        getattr(axes, f"set_{name}scale")("function", functions=(height_of, strength_at))
        top = float(strength_at(_HEADROOM * height_of(np.array(most))))
        steps = (3, 5, 10) if most < 300 else (3, 10) if most < 1e4 else (10,)
        rising = np.outer(10.0 ** np.arange(1, 13), steps).ravel()
        ticks = [*np.linspace(0, _LINEAR_UP_TO, 5), *rising[rising < top]]
        getattr(axes, f"set_{name}ticks")(ticks, [f"{tick:g}" for tick in ticks])
        label += f" (squeezed above {_LINEAR_UP_TO:g})"
    axes.set(**{f"{name}lim": (0, top), f"{name}label": label})
