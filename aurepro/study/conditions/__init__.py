"""Conditions compared: trials.csv from the labels, and effects.csv from the hand codes.

`sampling` turns a trial's coded frames into an estimate of the whole trial, `estimator` turns
subjects into means and intervals, and `effects` runs the two over every AU.
"""
