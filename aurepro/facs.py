"""The Facial Action Coding System (Ekman, Friesen and Hager 2002)."""

from aurepro.data.frames import au_of

# fmt: off
AU_NAMES = {f"AU{number}": name for number, name in {
    1: "inner brow raiser", 2: "outer brow raiser", 4: "brow lowerer", 5: "upper lid raiser",
    6: "cheek raiser", 7: "lid tightener", 8: "lips toward each other", 9: "nose wrinkler",
    10: "upper lip raiser", 11: "nasolabial deepener", 12: "lip corner puller",
    13: "sharp lip puller", 14: "dimpler", 15: "lip corner depressor", 16: "lower lip depressor",
    17: "chin raiser", 18: "lip pucker", 19: "tongue show", 20: "lip stretcher",
    21: "neck tightener", 22: "lip funneler", 23: "lip tightener", 24: "lip pressor",
    25: "lips part", 26: "jaw drop", 27: "mouth stretch", 28: "lip suck", 29: "jaw thrust",
    30: "jaw sideways", 31: "jaw clencher", 32: "lip bite", 33: "cheek blow", 34: "cheek puff",
    35: "cheek suck", 36: "tongue bulge", 37: "lip wipe", 38: "nostril dilator",
    39: "nostril compressor", 41: "lid droop", 42: "eyes slit", 43: "eyes closed", 44: "squint",
    45: "blink", 46: "wink", 51: "head turn left", 52: "head turn right", 53: "head up",
    54: "head down", 55: "head tilt left", 56: "head tilt right", 57: "head forward",
    58: "head back", 61: "eyes turn left", 62: "eyes turn right", 63: "eyes up", 64: "eyes down",
}.items()}
# fmt: on

MUSCLES = {
    "AU1": "frontalis, pars medialis",
    "AU2": "frontalis, pars lateralis",
    "AU4": "corrugator supercilii, depressor supercilii",
    "AU5": "levator palpebrae superioris",
    "AU6": "orbicularis oculi, pars orbitalis",
    "AU7": "orbicularis oculi, pars palpebralis",
    "AU9": "levator labii superioris alaeque nasi",
    "AU10": "levator labii superioris",
    "AU12": "zygomaticus major",
    "AU14": "buccinator",
    "AU15": "depressor anguli oris",
    "AU17": "mentalis",
    "AU20": "risorius, platysma",
    "AU23": "orbicularis oris",
    "AU24": "orbicularis oris",
    "AU25": "depressor labii inferioris, or a relaxed mentalis or orbicularis oris",
    "AU26": "relaxed masseter and temporalis",
    "AU27": "pterygoids, digastric",
    "AU43": "relaxed levator palpebrae superioris",
}

FACE_REGIONS = {
    "upper": ("AU1", "AU2", "AU4", "AU5", "AU7", "AU43"),
    "middle": ("AU6", "AU9"),
    "lower": tuple(f"AU{number}" for number in (10, 12, 14, 15, 17, 20, 23, 24, 25, 26, 27)),
}
LIPS = tuple(range(31, 49))
"""The lips' places among the 49 points."""

PROTOTYPES = {
    "anger": ("AU4", "AU5", "AU7", "AU23"),
    "contempt": ("AU14",),
    "disgust": ("AU9", "AU10", "AU17"),
    "fear": ("AU1", "AU2", "AU4", "AU5", "AU20", "AU25"),
    "happiness": ("AU6", "AU12", "AU25"),
    "sadness": ("AU1", "AU4", "AU15", "AU17"),
    "surprise": ("AU1", "AU2", "AU5", "AU25", "AU27"),
    "amusement": ("AU6", "AU7", "AU12", "AU25", "AU26"),
    "embarrassment": ("AU12", "AU14", "AU24"),
    "pain": ("AU4", "AU6", "AU7", "AU9", "AU10", "AU43"),
}
"""One typical combination of AUs for each expression that the databases name."""


def au_label(au: str) -> str:
    """`AU12 lip corner puller`, for any column that is about AU12; anything else as it is."""
    code = au_of(au)
    return f"{code} {AU_NAMES[code]}" if code in AU_NAMES else au
