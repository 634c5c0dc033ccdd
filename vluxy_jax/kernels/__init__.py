"""The laws of hearing and the search for the loudest source, once per back end."""
