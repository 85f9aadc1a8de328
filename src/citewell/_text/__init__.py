"""Text handling that several services must agree on."""
