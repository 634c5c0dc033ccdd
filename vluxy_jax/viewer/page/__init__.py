"""The viewer's page, which is made with viser. Nothing else in the package imports viser."""
