"""The signals on which a run that has no end of its own should end in good order."""

import signal
import threading

HANG_UP = getattr(signal, "SIGHUP", None)  # a closed terminal; Windows has none


def stop_signals() -> list[int]:
    """Those that this thread may handle. Under nohup, a closed terminal is not one of them."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers: list[int] = [signal.SIGINT, signal.SIGTERM]
    return [*numbers, HANG_UP] if HANG_UP and signal.getsignal(HANG_UP) != signal.SIG_IGN else numbers
