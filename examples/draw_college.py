"""Draws college.dxf, the building of the manual and of the evacuation notebook, in millimetres."""

from pathlib import Path

import ezdxf
import shapely

ROOMS = {
    "Lecture hall": (0, 0, 14, 18),
    "Corridor": (14, 7.8, 44, 10.2),
    "Seminar 1": (14, 10.2, 21, 18),
    "Seminar 2": (21, 10.2, 28, 18),
    "Library": (28, 10.2, 39, 18),
    "Porter's flat, 75 dB": (39, 10.2, 44, 18),
    "Office 1": (14, 0, 18, 7.8),
    "Office 2": (18, 0, 22, 7.8),
    "Foyer": (22, 0, 30, 7.8),
    "Workshop, ambient 72 dB": (30, 0, 40, 7.8),
    "Store": (40, 0, 44, 7.8),
}
DOORS = [((14, 8.2), (14, 9.8)), ((24.5, 7.8), (27.5, 7.8))]
DOORS += [((x, 10.2), (x + 1, 10.2)) for x in (19, 22, 33, 40)] + [((x, 7.8), (x + 1, 7.8)) for x in (16, 19, 34, 41)]
BENCHES = [(x, y, x + 0.5, y + 6) for x in (3, 4.5, 6, 7.5, 9, 10.5) for y in (2, 10)]


def main() -> None:
    drawing = ezdxf.new(units=ezdxf.units.MM)
    sheet = drawing.modelspace()

    def outline(layer: str, shape: shapely.Polygon) -> None:
        corners = (1000 * shapely.get_coordinates(shape.exterior)[:-1]).round()
        sheet.add_lwpolyline(corners, close=True, dxfattribs={"layer": layer})

    walls = shapely.box(0.1, 0.1, 43.9, 17.9)
    outline("walkablearea", walls)
    for name, bounds in ROOMS.items():
        room = shapely.box(*bounds)
        label = sheet.add_text(name, height=300, dxfattribs={"layer": "rooms"})
        label.set_placement((1000 * room.centroid.x, 1000 * room.centroid.y))
        walls -= room.buffer(-0.1)
    for door in DOORS:
        sheet.add_line(*((1000 * x, 1000 * y) for x, y in door), dxfattribs={"layer": "doors"})
        walls -= shapely.LineString(door).buffer(0.2, cap_style="flat")
    for shape in [*shapely.get_parts(walls), *(shapely.box(*bench) for bench in BENCHES)]:
        outline("obstacles", shape)
    drawing.saveas(Path(__file__).with_name("college.dxf"))


if __name__ == "__main__":
    main()
