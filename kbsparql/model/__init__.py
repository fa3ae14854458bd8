"""Fitting, scoring, calibrating and storing the model, all in integer ids."""
