"""Programs written against a release keep working: a line of public_surface.txt may be extended, and never broken."""

from tests import public_surface
from tests.support.folders import TESTS


def test_the_public_surface_is_the_pinned_one():
    pinned = (TESTS / "public_surface.txt").read_text("utf-8").splitlines()
    assert [*public_surface.names(), *public_surface.flags()] == pinned
