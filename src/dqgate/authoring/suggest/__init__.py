"""`dqgate suggest`: a suite from healthy data. The main path is in `learning`."""
