# Control on Postgres and Redis, for a TLS proxy on this host. docs/operations.md says what goes in .env.
name: thermite

x-control: &control
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  volumes:
    - state:/var/lib/thermite
  environment:
    THERMITE_PUBLIC_URL: ${THERMITE_PUBLIC_URL:?set it in deploy/.env, as in https://thermite.example.org}
    DATABASE_URL: postgres://thermite:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/thermite
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis/0
    # The host's proxy arrives from an address that Docker chooses. The port is on loopback only.
    FORWARDED_ALLOW_IPS: "*"
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *control # with the image's own command and health check
    ports:
      - 127.0.0.1:8800:8800

  worker:
    <<: *control
    command: [worker]
    healthcheck:
      test: [CMD-SHELL, 'celery --app thermite.celery inspect ping --timeout 10 --destination "celery@$$(hostname)"']
      interval: 60s
      timeout: 30s
      start_period: 10m

  beat:
    <<: *control
    command: [beat]
    healthcheck:
      # It saves its schedule after each job that it sends.
      test: [CMD-SHELL, 'find "$$THERMITE_CONTROL_DIR" -name "beat-schedule*" -mmin -1 | grep -q .']
      interval: 30s
      start_period: 10m

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: thermite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, thermite]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only reminders to look in the database, so it saves nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in deploy/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  state:
  postgres:
