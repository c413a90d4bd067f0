"""Time zones and lengths of time, as users write them."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from .errors import UsageError

MINUTE, HOUR, DAY = 60, 3600, 86400
_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


def zone(name: str | None) -> ZoneInfo:
    """The named zone, or the machine's."""
    if name is None:
        from tzlocal import get_localzone

        try:
            return get_localzone()
        except (ZoneInfoNotFoundError, ValueError):
            raise UsageError(
                "the machine's time zone is not a known one; name yours with --timezone or `timezone`"
            ) from None
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        from difflib import get_close_matches

        known = {key.lower(): key for key in available_timezones()}
        if name.lower() in known:
            return ZoneInfo(known[name.lower()])
        known |= {key.rpartition("/")[2]: full for key, full in known.items() if key.rpartition("/")[2] not in known}
        nearest = get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {known[nearest[0]]!r}?" if nearest else "use a name such as 'UTC' or 'Europe/Berlin'"
        raise ValueError(f"unknown time zone {name!r}; {hint}") from None


def seconds(length: str) -> int:
    """The seconds in a length such as `90s`, `5m`, `24h`, `7d`, `2w` or `1y`."""
    match = re.fullmatch(r"([0-9]{1,9}) ?([smhdwy])", length.strip())
    if not match:
        raise ValueError(f"{length!r} is not a length of time; write it like '30s', '5m', '24h', '7d', '2w' or '1y'")
    return int(match[1]) * _UNITS[match[2]]
