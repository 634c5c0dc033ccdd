"""Bounds on what a file may hold."""

FARTHEST = 1e12  # of a coordinate. The square of a distance then fits in float32
IN_REACH = f"between -{FARTHEST:g} and {FARTHEST:g}"


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"past the limit of {limit:,} {what}")
