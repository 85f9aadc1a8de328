# The gateway, the six services and a SearXNG to search the web with. See docs/deployment.md.
#
#   docker compose up --wait
#   citewell ask "What are the best practices for Python asyncio?" --server 127.0.0.1:50051

name: citewell

x-environment: &environment
  CITEWELL_HOME: /data
  # The servers listen on the project's own network. Only the gateway is published, and only on loopback.
  CITEWELL_ALLOW_UNAUTHENTICATED: "true"
  # A variable without a value is taken from your shell. Put any other setting in .env.
  CITEWELL_LLM_BASE_URL:
  CITEWELL_LLM_MODEL:
  CITEWELL_LLM_API_KEY:

x-server: &server
  image: citewell:local
  pull_policy: never
  environment: *environment
  env_file: [{ path: .env, required: false }]
  extra_hosts: ["host.docker.internal:host-gateway"]
  init: true
  restart: unless-stopped
  # Longer than CITEWELL_STOP_GRACE_S, so that calls can finish.
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, python, -m, citewell.probe, "127.0.0.1:50051"]
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  gateway:
    <<: *server
    # The one build makes the image for all seven.
    build: .
    pull_policy: build
    command: [serve, gateway, --grpc, "0.0.0.0:50051"]
    environment:
      <<: *environment
      CITEWELL_INTENT_ADDRESS: intent:50051
      CITEWELL_SEARCH_ADDRESS: search:50051
      CITEWELL_VALIDATION_ADDRESS: validation:50051
      CITEWELL_ANALYSIS_ADDRESS: analysis:50051
      CITEWELL_CONFIDENCE_ADDRESS: confidence:50051
      CITEWELL_REPORTING_ADDRESS: reporting:50051
    ports: ["127.0.0.1:${CITEWELL_PORT:-50051}:50051"]
    volumes: ["runs:/data"]
    depends_on:
      intent: &healthy { condition: service_healthy }
      search: *healthy
      validation: *healthy
      analysis: *healthy
      confidence: *healthy
      reporting: *healthy

  intent:
    <<: *server
    command: [serve, intent, --grpc, "0.0.0.0:50051"]

  search:
    <<: *server
    command: [serve, search, --grpc, "0.0.0.0:50051"]
    environment:
      <<: *environment
      CITEWELL_SEARXNG_URL: http://searxng:8080
      CITEWELL_SEARCH_PROVIDERS:
    volumes: ["sources:/data"]

  validation:
    <<: *server
    command: [serve, validation, --grpc, "0.0.0.0:50051"]

  analysis:
    <<: *server
    command: [serve, analysis, --grpc, "0.0.0.0:50051"]

  confidence:
    <<: *server
    command: [serve, confidence, --grpc, "0.0.0.0:50051"]

  reporting:
    <<: *server
    command: [serve, reporting, --grpc, "0.0.0.0:50051"]

  searxng:
    # Its engines break as the sites behind them change, so an old release is of little use.
    image: searxng/searxng:latest
    restart: unless-stopped
    environment:
      # It signs only the links of SearXNG's own web page, which is not published.
      SEARXNG_SECRET: ${SEARXNG_SECRET:-not-published}
    volumes: ["./deploy/searxng/settings.yml:/etc/searxng/settings.yml:ro"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8080/healthz"]
      interval: 10s
      timeout: 5s
      start_period: 30s

volumes:
  runs:
  sources:
