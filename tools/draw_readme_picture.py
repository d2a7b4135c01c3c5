"""Draw docs/faces.png: how a second scan and another person differ from an enrolled face, all simulated.

python -m tools.draw_readme_picture
"""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from facet3d import Face, pictures, register_all
from facet3d.facemodel import simulate_scan

TARGET = Path(__file__).parents[1] / "docs" / "faces.png"
SEED, CANDIDATES = 1, 40
ZOOM, GAP, TITLE_HEIGHT = 3, 18, 32


def two_faces(person: int) -> list[Face]:
    scans = (
        simulate_scan(person, visit, sensor="laser", seed=SEED, expression="neutral") for visit in (0, 1)
    )
    return [face for face in register_all(one.scan for one in scans) if isinstance(face, Face)]


def main() -> None:
    # Hair and glasses would distract here, so take the people of whom most was seen.
    people = [faces for faces in map(two_faces, range(CANDIDATES)) if len(faces) == 2]
    people.sort(key=lambda faces: -min(face.observed.sum() for face in faces))
    (enrolled, again), (stranger, _) = people[:2]
    panels = {
        "Enrolled": pictures.shaded(enrolled, zoom=ZOOM),
        "Same person again": pictures.shaded(again, zoom=ZOOM),
        "Difference": pictures.difference_map(again, enrolled, zoom=ZOOM),
        "Somebody else": pictures.shaded(stranger, zoom=ZOOM),
        "Difference ": pictures.difference_map(stranger, enrolled, zoom=ZOOM),
    }
    height, width, _ = panels["Difference"].shape
    sheet = Image.new("RGB", (len(panels) * (width + GAP) + GAP, height + TITLE_HEIGHT + GAP // 2), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)
    for number, (title, panel) in enumerate(panels.items()):
        left, picture = GAP + number * (width + GAP), Image.fromarray(panel)
        sheet.paste(picture, (left, TITLE_HEIGHT), picture)
        draw.text((left + width / 2, TITLE_HEIGHT / 2), title, fill="#333333", font=font, anchor="mm")
    sheet.quantize(256, dither=Image.Dither.NONE).save(TARGET, optimize=True)


if __name__ == "__main__":
    main()
