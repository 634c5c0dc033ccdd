"""Changes a JSON document one value at a time, since nearly any change of a byte would only break its syntax."""

import json
import math
import random

import atheris

ODD = [None, True, 0, -1, 0.5, 2**31, 2**64, 10**400, 1e39, math.inf, math.nan, "", "inf", "\udc80", [], [[]], {}]


def mutate_json(data, max_size, seed):
    rng = random.Random(seed)
    try:
        top = [json.loads(data)]
    except (ValueError, RecursionError):
        top = None
    if top is None or rng.random() < 0.1:
        return atheris.Mutate(data, max_size)
    places = list(_places(top))
    (container, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if container is not top and rng.random() < 0.2:
        del container[key]
    else:
        container[key] = json.loads(json.dumps(rng.choice([rng.choice(ODD), other[other_key]])))
    return json.dumps(top[0], separators=(",", ":")).encode()[:max_size]


def _places(container):
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        yield container, key
        if isinstance(value, dict | list):
            yield from _places(value)
