"""Readers of drawings: DXF, GeoJSON and pictures."""
