"""`dqgate audit`: every run, decision and waiver of some dates, with the state of its evidence."""
