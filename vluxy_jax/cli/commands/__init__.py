"""A module per command. Its docstring is its help; it has `add_arguments(parser)` and `run(args)`.

`run` returns nothing, or an exit status. It reports bad input by raising ValueError, or `UsageError` for bad flags.
"""
