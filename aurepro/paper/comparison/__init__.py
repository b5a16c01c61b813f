"""A researcher's own classifier and frames, through either paper's protocol."""

from aurepro.paper.comparison.protocols import compare

__all__ = ["compare"]
