"""Takes runs, steers them through the six services, and streams their events."""
