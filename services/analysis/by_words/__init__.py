"""Finds a part's evidence with no language model, by the words that it shares with the question."""
