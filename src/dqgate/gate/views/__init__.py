"""Read-only answers about recorded runs, for the command line and the review site."""
