"""Small figures that are embedded in the page. Users' text goes in captions, never in a figure."""

import base64
import io
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct with colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900", "#555555")


def colour(index: int) -> str:
    if index < len(COLOURS):
        return COLOURS[index]
    red, green, blue, _ = matplotlib.colormaps["turbo"](index * 0.618 % 1, bytes=True)
    return f"#{red:02x}{green:02x}{blue:02x}"


def picture(draw: Callable[[Axes], None]) -> str:
    """An SVG image as a data address, about as wide as a phone's screen."""
    image = io.BytesIO()
    # A fixed salt and no date, so that the same model gives the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "ballpass", "font.size": 9}):
        figure = Figure(figsize=(4, 2.7))
        draw(figure.add_axes((0.17, 0.17, 0.79, 0.8)))
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
