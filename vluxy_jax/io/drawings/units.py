"""The unit of a drawing, and the sizes that give a wrong one away."""

METRES = {"m": 1.0, "mm": 0.001, "cm": 0.01, "ft": 0.3048, "in": 0.0254}  # the likeliest first
USUAL_SPAN = 1, 2_000  # in metres
POSSIBLE_SPAN = 0.1, 100_000


def metres_in(unit: str) -> float:
    if not isinstance(unit, str) or unit.lower() not in METRES:
        raise ValueError(f"the unit of a plan must be one of {', '.join(METRES)}, not {unit!r:.40}")
    return METRES[unit.lower()]


def size_problem(span: float, scale: float, why: str, within: tuple[float, float] = USUAL_SPAN) -> str | None:
    """What is wrong with a plan that is `span` metres across, if anything. One of its units is `scale` metres."""
    if within[0] <= span <= within[1]:
        return None
    problem = f"{why}, so the plan is {_metres(span)} across"
    for unit, metres in METRES.items():
        if 3 <= (better := span / scale * metres) <= 1_000:
            return f"{problem}; with --plan-unit {unit} it would be {_metres(better)}"
    return f"{problem}; give its unit with --plan-unit {'|'.join(METRES)}"


def check_size(span: float, scale: float, why: str, within: tuple[float, float] = USUAL_SPAN) -> None:
    if problem := size_problem(span, scale, why, within):
        raise ValueError(problem)


def _metres(length: float) -> str:
    return f"{length:,.0f} m" if length >= 100 else f"{length:.3g} m"
