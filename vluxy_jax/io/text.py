"""Makes text from files safe to show."""


def printable(text: str) -> str:
    """`text` on one line, with control and invisible characters spelt out as Python would: `\\x1b`."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    """As in `1 wall` and `2,000 walls`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
