# Two replicas and their database. Edit the files in `config/`, and set the three variables below.
# The ports are on loopback: put a proxy with TLS in front of them.
name: lagbook

services:
  lagbook:
    build: { context: .., dockerfile: deploy/Dockerfile }
    image: lagbook:0.2.0
    command: [serve, --listen, "0.0.0.0:9479", --auth, /etc/lagbook/auth.yaml]
    deploy: { replicas: 2 }
    environment:
      LAGBOOK_STATE_URL: postgres://lagbook:${POSTGRES_PASSWORD:?letters and digits}@postgres/lagbook
      LAGBOOK_SERVE_TOKEN: ${LAGBOOK_SERVE_TOKEN:?the token that Alertmanager sends}
      OIDC_SECRET: ${OIDC_SECRET:?the client secret of the login}
    ports: ["127.0.0.1:9479-9480:9479"]
    volumes: ["./config:/etc/lagbook:ro"]
    depends_on:
      postgres: { condition: service_healthy }
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    # Longer than --drain and --read-timeout together.
    stop_grace_period: 60s

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: lagbook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?letters and digits}
    volumes: ["state:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lagbook]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  state:
