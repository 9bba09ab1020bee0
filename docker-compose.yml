# docs/operations.md says how to make the .env file that holds the passwords and the admin key.
name: hereabouts

x-hereabouts: &hereabouts
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    HEREABOUTS_DATABASE_URL: postgresql://hereabouts:${POSTGRES_PASSWORD:?put it in .env}@postgres/hereabouts
    HEREABOUTS_BROKER_URL: redis://:${REDIS_PASSWORD:?put it in .env}@redis
    HEREABOUTS_LOG_FORMAT: json
    HEREABOUTS_ADMIN_KEY: ${HEREABOUTS_ADMIN_KEY:?put it in .env}
    HEREABOUTS_CORS_ORIGINS: ${HEREABOUTS_CORS_ORIGINS:-}
    HEREABOUTS_MODEL_CACHE_MB: ${HEREABOUTS_MODEL_CACHE_MB:-}
    HEREABOUTS_REQUESTS_PER_MINUTE: ${HEREABOUTS_REQUESTS_PER_MINUTE:-}
    HEREABOUTS_JOB_TIME_LIMIT_S: ${HEREABOUTS_JOB_TIME_LIMIT_S:-}
    HEREABOUTS_MQTT_URL: ${HEREABOUTS_MQTT_URL:-}
    HEREABOUTS_MQTT_CA_FILE: ${HEREABOUTS_MQTT_CA_FILE:-}
    HEREABOUTS_MQTT_DISCOVERY_PREFIX: ${HEREABOUTS_MQTT_DISCOVERY_PREFIX:-}
    HEREABOUTS_MQTT_RECEIVERS: ${HEREABOUTS_MQTT_RECEIVERS:-}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

# Both commands migrate the database when they start, taking turns.
services:
  api:
    <<: *hereabouts
    command: [serve, --host, 0.0.0.0, --workers, "${API_WORKERS:-2}"]
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]

  worker:
    <<: *hereabouts
    command: [worker]
    healthcheck:
      test: [CMD, hereabouts, worker, --check]
      interval: 30s
      start_period: 60s

  tls:
    profiles: [tls]
    image: caddy:2-alpine
    restart: unless-stopped
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]
    environment:
      TLS_HOST: ${TLS_HOST:-localhost}
    ports: ["80:80", "443:443"]
    volumes: ["./packaging/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on: [api]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: hereabouts
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hereabouts]
      interval: 5s
      start_period: 60s

  # Redis holds only what may be lost, and last positions have no place on a disk.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?put it in .env}
      - --save
      - ""
      - --maxmemory
      - 512mb
      - --maxmemory-policy
      - volatile-ttl
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  certificates:
  database:
