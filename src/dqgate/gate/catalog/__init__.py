"""Tells OpenMetadata and OpenLineage of runs. Only a project that names one imports this."""
