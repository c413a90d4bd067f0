"""Text for messages, names and terminals."""

from collections.abc import Sequence


def printable(text: object) -> str:
    """Safe to store and to print: nothing in it can move the cursor or turn the line around."""
    text = str(text)
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
