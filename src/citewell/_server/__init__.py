"""What every server needs: RPCs, authentication, the database, telemetry, settings and models."""
