"""`python -m vluxy_jax` is the `vluxy` command."""

from .cli import run_and_exit

if __name__ == "__main__":
    run_and_exit()
