"""Ways round corners in pure JAX. It prunes nothing: every listener tries every source at each corner that it sees."""

from .routes import routes, search
from .spread import spread

__all__ = ["routes", "search", "spread"]
