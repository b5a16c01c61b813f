"""Simulated faces: video of any length, and stand-ins for the four databases."""

from aurepro.data.simulator.video import simulate_video

__all__ = ["simulate_video"]
