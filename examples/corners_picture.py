"""Draws one office with and without sound round corners: `python examples/corners_picture.py docs/corners.png`."""

import io
import sys

import shapely
from matplotlib.figure import Figure
from PIL import Image

import vluxy_jax as vx

# In metres, as (least x, least y, greatest x, greatest y).
WIDTH, DEPTH = 30, 20
WALLS = [(0, 7, 30, 7), (0, 10, 19, 10), (19, 10, 19, 20), (22, 10, 22, 20), (22, 10, 30, 10), (22, 15, 30, 15)]
WALLS += [(7, 0, 7, 7), (14, 0, 14, 7), (21, 0, 21, 7), (11, 10, 11, 20)]
WALLS += [(0, 0, WIDTH, 0), (WIDTH, 0, WIDTH, DEPTH), (0, DEPTH, WIDTH, DEPTH), (0, 0, 0, DEPTH)]
DOORWAYS = [(4.5, 7), (9, 7), (16, 7), (23.5, 7), (7.5, 10), (16.5, 10), (11, 17.5), (22, 12.5), (22, 18)]
PILLARS = [(25.5, 3.5), (15, 14.5)]
ALARM, LISTENER = (4, 14), (27, 11.3)


def office() -> vx.io.Scene:
    walls = shapely.union_all([shapely.box(x0 - 0.12, y0 - 0.12, x1 + 0.12, y1 + 0.12) for x0, y0, x1, y1 in WALLS])
    doorways = shapely.MultiPoint(DOORWAYS).buffer(0.65, cap_style="square")
    pillars = shapely.MultiPoint(PILLARS).buffer(0.35, cap_style="square")
    plan = vx.crowd.plan_from_area(shapely.box(-1, -1, WIDTH + 1, DEPTH + 1) - (walls - doorways) - pillars)
    alarm = vx.Emitters.create(plan.to_local([ALARM]), volume=vx.metres.volume_from_db(95), min_distance=1)
    return vx.io.Scene(plan.outline, alarm, sound_names=("Alarm",), plan=plan)


def draw(path: str) -> None:
    sense = vx.metres.sounds(threshold_db=42, wall_loss_db=36)
    figure = Figure((12, 4.3), layout="compressed")
    axes = figure.subplots(1, 2)
    view = (-0.12, WIDTH + 0.12, -0.12, DEPTH + 0.12)
    vx.plot.sweep(sense, office().with_corners(), "wavelength", [0, 0.68], axes=axes, extent=view, path_to=LISTENER)
    for ax, title in zip(axes, ("In straight lines", "Round corners, at 500 Hz"), strict=True):
        ax.set(title=title, xticks=[], yticks=[], xlabel="", ylabel="")
    picture = io.BytesIO()
    figure.savefig(picture, dpi=120, bbox_inches="tight")
    Image.open(picture).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    draw(sys.argv[1] if len(sys.argv) > 1 else "corners.png")
