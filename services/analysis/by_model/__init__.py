"""Has a language model pick a part's evidence from numbered sentences."""
