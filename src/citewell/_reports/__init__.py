"""The parts of a report that several servers must agree on: its outline, its quotes and its rendering."""
