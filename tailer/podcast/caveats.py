"""Warnings about requests that cannot be counted properly. Only the first few are kept."""

from collections.abc import Iterable

from ...config.sources import Source
from .catalogue import Media

_MOST = 20


class Caveats:
    def __init__(self) -> None:
        self.given: set[str] = set()

    def about_files(self, served: Iterable[Media]) -> None:
        for media in served:
            if not media.listed:
                self._give(
                    f"{media.episode!r} is unlisted, so its downloads are not counted;"
                    " `logsketch query funnel --by episode --where outcome=unlisted` shows all such files"
                )
            elif media.need is None:
                self._give(
                    f"{media.episode!r} has no known size, so any response to its end is taken as the whole of it;"
                    " give its size_bytes and duration_seconds, or set podcast.media or podcast.bitrate"
                )

    def about_ranges(self, source: Source) -> None:
        self._give(
            f"{source.name}: the format has no %{{Range}}i, so a part of an episode that is fetched twice counts twice"
            " towards a download; log it, and give the whole format"
        )

    def _give(self, message: str) -> None:
        if len(self.given) < _MOST:
            self.given.add(message)
