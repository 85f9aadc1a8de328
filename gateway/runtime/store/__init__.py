"""The stored runs, events and reports, and who is told when one changes."""
