"""The queue of runs, and which gateway has which run."""
