from aurepro.data.simulator.face import AUS
from aurepro.facs import AU_NAMES, MUSCLES, PROTOTYPES, au_label


def test_labels():
    labels = [au_label(au) for au in ("AU12", "AU12_intensity", "AU99", "mean")]
    assert labels == ["AU12 lip corner puller", "AU12 lip corner puller", "AU99", "mean"]


def test_every_au_of_the_model_face_is_described():
    assert set(AUS) == set(MUSCLES) <= set(AU_NAMES)
    assert {au for aus in PROTOTYPES.values() for au in aus} <= set(AUS)
