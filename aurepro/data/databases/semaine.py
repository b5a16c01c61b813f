"""SEMAINE's 180 coded frames (McKeown et al. 2012). We have seen no copy, so it has no reader."""

from functools import partial

from aurepro.data.databases.spec import Database, FrameRule, aus
from aurepro.data.databases.tables import with_own_features
from aurepro.data.simulator import stand_ins

OCCURRENCES = aus(1, 2, 4, 5, 6, 7, 12, 17, 25, 26)
EXPRESSIONS = ("fear", "anger", "happiness", "sadness", "disgust", "contempt", "amusement")

SPEC = Database(
    title="SEMAINE",
    amend_table=with_own_features,
    uses_pictures=True,
    simulate=partial(stand_ins.semaine, EXPRESSIONS, OCCURRENCES),
    occurrence_aus=OCCURRENCES,
    mlml_aus=OCCURRENCES,
    expressions=EXPRESSIONS,
    frames=FrameRule("all ten AUs coded", OCCURRENCES),
)
