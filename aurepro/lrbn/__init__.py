"""Wang, Hao and Ji (2019): a latent regression Bayesian network as a prior over labels.

docs/lrbn.md names the function for each of the paper's equations.
"""

from aurepro.lrbn.estimator import LRBN
from aurepro.lrbn.hybrid import HybridBN, IntensityBN, OccurrenceBN
from aurepro.lrbn.network import Network
from aurepro.lrbn.posterior import marginals

__all__ = ["LRBN", "HybridBN", "IntensityBN", "Network", "OccurrenceBN", "marginals"]
