"""What all figures share."""

from matplotlib.figure import Figure

SOURCE, BEAM, TRUTH = "#d1495b", "#30638e", "#2a9d4b"


def new_figure(width: float = 8.0, height: float = 4.2, *, managed: bool = False) -> Figure:
    """A figure, in inches. A `managed` one belongs to pyplot, so that `show` and notebooks display it."""
    if not managed:
        return Figure(figsize=(width, height), layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")
