"""`doa-sbl demo`."""

import click

_AZIMUTHS = (10.0, 14.0)  # the beam of 16 elements is 7 degrees wide


@click.command("demo")
@click.option(
    "--plot", default="doa-sbl-demo.png", show_default=True, metavar="FILE.png", help="Where to save the plot."
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seed of the noise and the phases.")
def command(plot: str, seed: int) -> None:
    """Resolve two simulated sources inside one beam from one snapshot, and plot them."""
    import numpy as np

    from arrays.layouts import ula
    from doa_sbl.cli.tables import print_table
    from doa_sbl.estimation.estimator import estimate
    from doa_sbl.sources.scene import simulate

    array = ula(16)
    result = estimate(simulate(array, _AZIMUTHS, snr_db=25, seed=seed), array)
    nearest = np.abs(np.subtract.outer(result.azimuth, _AZIMUTHS)).argmin(axis=1)
    columns = {"true_azimuth_deg": np.take(_AZIMUTHS, nearest), "azimuth_deg": result.azimuth}
    print_table(
        "One snapshot, 16 elements, count not given",
        columns | {"azimuth_std_deg": result.azimuth_std, "snr_db": result.snr_db},
    )
    result.plot(plot, truth=_AZIMUTHS)
    click.echo(f"Saved the plot as {plot}", err=True)
