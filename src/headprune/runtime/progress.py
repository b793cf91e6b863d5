"""Progress bars that suit both a terminal and a log file."""

import sys

from tqdm import tqdm


def progress(description: str, total: int, unit: str, initial: int = 0) -> tqdm:
    """Shows the time left. Quick work shows nothing, and a log file gets an update only now and then."""
    interval = 0.5 if sys.stderr.isatty() else 5
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        initial=initial,
        mininterval=interval,
        maxinterval=60,
        delay=2,
        smoothing=0.05,
    )
