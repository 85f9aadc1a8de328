"""The commands of an operator. The only shared code that may import a service or the gateway."""
