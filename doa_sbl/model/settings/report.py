"""Settings that add columns to the results."""

from dataclasses import dataclass

from doa_sbl.model.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    heading: float | None = option(
        None, "Compass bearing of the array's +x axis; adds the column bearing_deg.", metavar="DEGREES"
    )
    twins: bool = option(False, "Add columns with the nearest direction that looks the same as each source.")
