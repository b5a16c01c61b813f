"""The experiments of Wang, Hao and Ji (2019): samples, the image-driven SVMs, networks."""
