"""What every gRPC server shares: starting and stopping, and the tenant, deadline and status of a call."""
