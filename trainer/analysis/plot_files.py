"""Saving a figure where the user asks."""

import io
import warnings
from pathlib import Path

from matplotlib.figure import Figure

from ballpass.codegen.errors import InputError
from ballpass.codegen.files import PLOT_FILE, PLOT_MARK, check_output, write_output


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot is written as .png, .svg or .pdf. Give it one of those endings.")
    check_output(path, PLOT_FILE)


def save_plot(figure: Figure, path: Path) -> None:
    check_plot_path(path)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=path.suffix[1:].lower(), metadata={"Creator": PLOT_MARK})
    write_output(path, image.getvalue(), PLOT_FILE)
