"""The coder: it learns from a lab's partly coded video, and labels the rest."""
