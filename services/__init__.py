"""The six services. They meet only through the protos: none imports another, or the gateway."""
