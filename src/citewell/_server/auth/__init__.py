"""Who may call, and over what: API keys, OIDC tokens and TLS. See docs/access.md."""
