"""Progress bars that suit both a terminal and a log file."""

import os
import sys

from tqdm import tqdm

# `headprune run` sets this to `terminal` or `piped`, for all of its jobs.
BRIEF = "HEADPRUNE_BRIEF"


def progress(description: str, total: int, unit: str | None, initial: int = 0) -> tqdm:
    """Shows the time left, and with a `unit` the count. Quick work shows nothing, and a log file an update at times."""
    brief = os.environ.get(BRIEF)
    is_watched = sys.stderr.isatty() or brief == "terminal"
    interval, delay = (0.5, 2) if is_watched else (60, 60) if brief else (5, 2)
    return tqdm(
        desc=description,
        total=total,
        unit=unit or "",
        bar_format=None if unit else "{l_bar}{bar}| {elapsed}, {remaining} left{postfix}",
        initial=initial,
        mininterval=interval,
        maxinterval=60,
        delay=delay,
        smoothing=0.05,
        leave=brief != "terminal",
    )
