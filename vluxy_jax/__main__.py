"""`python -m vluxy_jax` is the `vluxy` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
