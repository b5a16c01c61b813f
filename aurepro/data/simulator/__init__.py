"""Simulated faces: video of any length, whole studies, and stand-ins for the four databases."""

from aurepro.data.simulator.experiment import SimulatedStudy, simulate_study
from aurepro.data.simulator.video import simulate_video

__all__ = ["SimulatedStudy", "simulate_study", "simulate_video"]
