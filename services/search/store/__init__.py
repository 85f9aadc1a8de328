"""The SQL tables of search. They are the truth: every index is derived from them."""
