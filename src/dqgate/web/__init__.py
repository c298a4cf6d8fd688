"""`dqgate serve`: the review pages and the JSON API."""
