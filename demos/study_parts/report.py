"""Confidence intervals, and the tables and figures that show them."""

import numpy as np

from doa_sbl.files.atomic import replacing, save_figure
from doa_sbl.plots.figures import new_figure

_RESAMPLES = 400


def interval(statistic, *samples):
    """(3, ...): a statistic, and its 95% bootstrap limits. Trials run along the last axis, and stay paired."""
    trials = samples[0].shape[-1]
    draws = np.random.default_rng(0).integers(trials, size=(_RESAMPLES, trials))
    values = [statistic(*(sample[..., draw] for sample in samples)) for draw in draws]
    return np.array([statistic(*samples), *np.percentile(values, [2.5, 97.5], axis=0)])


def mean(values):
    return values.mean(axis=-1)


def excess_db(errors, reference):
    """The ratio of two mean squared errors."""
    return 10 * np.log10(mean(errors) / mean(reference))


def cell(estimate, digits=1):
    return "{0:z.{d}f} ({1:z.{d}f}, {2:z.{d}f})".format(*estimate, d=digits)


def band(axes, x, estimate, label, **style):
    """Draw an interval (3, len(x))."""
    (line,) = axes.plot(x, estimate[0], marker="o", markersize=3, label=label, **style)
    axes.fill_between(x, estimate[1], estimate[2], color=line.get_color(), alpha=0.18, linewidth=0)
    axes.grid(alpha=0.3)


class Report:
    def __init__(self, folder, quick):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.quick, self.tables = folder, quick, []

    def trials(self, full):
        return max(full // 100, 1) if self.quick else full

    def table(self, title, header, rows):
        lines = [header, ["---"] * len(header), *rows]
        self.tables.append(f"{title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines))
        print(self.tables[-1])

    @staticmethod
    def figure(rows, columns, height, **shared):
        figure = new_figure(9.0, height)
        return figure, figure.subplots(rows, columns, squeeze=False, **shared)

    def save(self, figure, name):
        """Save with one legend, that of the first panel."""
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 4), frameon=False)
        save_figure(figure, self.folder / f"study-{name}.png")

    def close(self):
        with replacing(self.folder / "tables.md") as file:
            file.write("\n".join(self.tables).encode())
