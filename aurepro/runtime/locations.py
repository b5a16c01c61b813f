"""Where the notebooks and the real-data gallery are: in a checkout, or inside a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
IN_CHECKOUT = not (PACKAGE / "notebooks").is_dir()
HOME = PACKAGE.parent if IN_CHECKOUT else PACKAGE
NOTEBOOKS = HOME / "notebooks"
GALLERY = HOME / "figures" / "real"
