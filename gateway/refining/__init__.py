"""Changes a finished report into its next version."""
