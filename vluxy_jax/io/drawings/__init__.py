"""Readers of drawings: DXF, GeoJSON, pictures and ROS maps."""
