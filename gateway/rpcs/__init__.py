"""The public RPCs: what callers send is checked here, and queued, read back or passed on."""
