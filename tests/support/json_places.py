"""Where a test can damage a JSON document."""


def places(node):
    """Every (container, key) in nested dicts and lists, parents first."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])
