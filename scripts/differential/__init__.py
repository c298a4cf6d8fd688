"""The parts of `compare_with_commit.py`.

case             What one call of dqgate consists of.
real_cases       A case for each published file.
generated_cases  Seeded cases, made of `generated_rows`, `generated_checks` and `data_forms`.
known_faults     Corrects the old version where a fault has been fixed on purpose.
intended_changes Takes out of the new version's results what has been added on purpose.
runner           The process that runs every case on one version of dqgate.
comparison       Starts a runner for each version, and lists where their results differ.
"""
