"""The report as a tree of sentences: composing it, rendering it, and editing it."""
