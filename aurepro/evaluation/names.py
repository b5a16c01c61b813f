"""What methods and metrics are called in tables, figures and reports."""

METHOD_NAMES = {
    "always-present": "Always present",
    "image-driven": "Image-driven",
    "model-based": "Model-based",
    "expression": "Expression",
    "cg-selected": "CG-Selected",
    "cg-all": "CG-All",
    "cut-selected": "Cut-Selected",
    "cut-all": "Cut-All",
    "smse2": "SMSE2",
    "mlr-gl": "MLR-GL",
    "mc-pos": "MC-Pos",
    "mlml-exact": "MLML-exact",
    "aurepro": "aurepro",
    "logistic": "Logistic regression",
    "detector": "Detector",
    "detector-tuned": "Detector, tuned",
}

METRIC_NAMES = {
    "f1": "F1",
    "f1-upper": "F1, six upper-face AUs",
    "ap": "AP",
    "exact-match": "Exact match",
    "pcc": "PCC",
    "icc": "ICC",
    "mse": "MSE",
}
