"""The stored runs, events and reports, and the news that one has changed."""
