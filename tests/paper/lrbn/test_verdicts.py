import pandas as pd
import pytest

from aurepro.paper.lrbn.verdicts import leads_over_quoted, read_nodes, significance_claims


def test_less_error_is_a_gain_and_less_agreement_a_loss():
    tests = pd.DataFrame(
        {"metric": ["mse", "icc", "pcc", "f1"], "t": [-4, -4, -1, 4], "p": [0.01, 0.01, 0.4, 0.01]}
    ).assign(database="bp4d", method="new", against="old", difference=-0.1)
    mse, *others = significance_claims(tests, "Gains")
    assert str(mse) == (
        "**Held:** On BP4D, new beats old significantly in MSE (-0.100, p = 0.01; less is better)."
    )
    assert [each.outcome for each in others] == ["Contradicted", "Inconclusive", "Inconclusive"]


def test_our_score_is_set_against_the_best_quoted_on_its_own_database():
    quoted = {"database": ["bp4d", "bp4d", "pain"], "method": list("abc"), "printed": [0.5, 0.6, 1]}
    ours = {"database": "bp4d", "measured": 0.7, "low": 0.55, "high": 0.8, "printed": 0.9}
    rows = pd.concat([pd.DataFrame(quoted).assign(status="quoted"), pd.DataFrame(ours, [3])])
    ((claim, lead, _),) = leads_over_quoted(rows.assign(metric="icc"))
    assert claim == "On BP4D, mean ICC beats the best quoted, b"
    assert lead == pytest.approx((0.1, -0.05, 0.2))


def test_a_node_that_does_the_opposite_of_a_description_is_never_called_closest():
    weights = pd.DataFrame({1: [3, 4, 0], 2: [0, -4, -4]}, ["AU1", "AU6", "AU12"])
    described = {"happy": {"AU6": 1, "AU12": 1}, "smiling": {"AU12": 1}, "surprised": {"AU1": 1}}
    opposite = "Node 2 is its opposite (cosine {}), and so comes closer when it is off."
    assert list(read_nodes(weights, described)) == [
        "Node 1 raises AU1, AU6 and lowers no AU, by more than 2 in log odds.",
        "Node 2 raises no AU and lowers AU6, AU12, by more than 2 in log odds.",
        f"Closest to the paper's happy node is node 1 (cosine 0.57). {opposite.format('-1.00')}",
        f"No node, as drawn, resembles the paper's smiling node. {opposite.format('-0.71')}",
        "Closest to the paper's surprised node is node 1 (cosine 0.60).",
    ]
