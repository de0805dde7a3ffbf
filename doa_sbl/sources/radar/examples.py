"""The board and the configuration that a simulation takes for want of any."""

from dataclasses import replace

from arrays.boards import BOARDS, CASCADE
from doa_sbl.files.radar import chirp_file
from doa_sbl.files.radar.config import RadarConfig
from doa_sbl.files.radar.config_files import load_config, parse
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.settings import Settings
from doa_sbl.sources.geometry import resolve_array

DEFAULT_BOARD = "awr1843boost"
_NO_CFG = {  # boards that a .cfg cannot describe
    CASCADE: Chirp(
        start_frequency=77e9,
        slope=30e12,
        sample_rate=5e6,
        samples=128,
        loops=16,
        chirp_seconds=40e-6,
        transmitters=tuple(range(11, -1, -1)),
        receivers=tuple(range(16)),
        frame_seconds=0.1,
    ),
    "bgt60tr13c": Chirp(
        start_frequency=60e9,
        slope=8e12,
        sample_rate=2e6,
        samples=256,
        loops=64,
        chirp_seconds=200e-6,
        receivers=(0, 1, 2),
        frame_seconds=0.1,
        half_band=True,
    ),
}


def example_config(board: str = DEFAULT_BOARD) -> str:
    """The text of a .cfg for a simulation of this board, with the commands that a reader needs and no others.

    The AWR2944 sends DDM. The cascade and Infineon's sensor get a chirp file.
    """
    if board in _NO_CFG:
        return chirp_file.as_text(_NO_CFG[board])
    is_ddm = board == "awr2944evm"
    masks = (15,) * 6 if is_ddm else (1, 2) if board == "awr1642boost" else (1, 4, 2)
    lines = [
        "% Written by doa-sbl for a simulated capture; version 1",
        "dfeDataOutputMode 1",
        f"channelCfg 15 {sum(set(masks))} 0",
        "adcCfg 2 1",
        "adcbufCfg -1 0 1 1 1",
        f"profileCfg 0 {60 if board.startswith('iwr68') else 77} 40 6 60 0 0 30 1 256 5000 0 0 30",
        *(f"chirpCfg {n} {n} 0 0 0 0 0 {mask}" for n, mask in enumerate(masks)),
        f"frameCfg 0 {len(masks) - 1} {32 if is_ddm else 64} 0 100 1 0",
        *["ddmPhaseShiftAntOrder 0 2 3 1"] * is_ddm,
    ]
    return "\n".join(lines) + "\n"


def simulated_config(settings: Settings) -> str:
    """The configuration for the board in `settings`. An array file gets that of a board like it."""
    board = (settings.array or DEFAULT_BOARD).strip().lower()
    if board not in BOARDS:
        array = resolve_array(replace(settings, leave_out=(), distance=None))
        is_60_ghz = 50e9 < (array.carrier or 0) < 70e9
        by_size = {3: "bgt60tr13c", 8: "awr1642boost", 16: "awr2944evm", 192: CASCADE}
        board = by_size.get(len(array), "iwr6843isk" if is_60_ghz else DEFAULT_BOARD)
    return example_config(board)


def with_defaults(settings: Settings) -> tuple[Settings, RadarConfig]:
    """The settings with a board, unless their configuration gives the antennas, and that configuration."""
    if settings.radar_config:
        config = load_config(settings.radar_config, settings.subframe)
    else:
        config = parse(simulated_config(settings).encode(), settings.subframe)
    return settings if config.has_array else replace(settings, array=settings.array or DEFAULT_BOARD), config
