"""The names of `dqgate.characters` that the review site imports from here."""

from dqgate.characters import escape_of, unseen_positions

__all__ = ["escape_of", "unseen_positions"]
