# PostgreSQL, a server and two workers on one machine. Beside this file, .env gives
# POSTGRES_PASSWORD, PAWL_KEY, your providers' keys and any other variable of Pawl's.
name: pawl

x-pawl: &pawl
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  env_file: .env
  environment:
    PAWL_DATABASE_URL: postgres://pawl:${POSTGRES_PASSWORD:?set it in .env}@db/pawl?sslmode=disable
    PAWL_KEY: ${PAWL_KEY:?set it in .env}
    POSTGRES_PASSWORD: "" # so that commands do not get it from .env
  depends_on:
    db:
      condition: service_healthy

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pawl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [db:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pawl]
      interval: 2s
      retries: 30

  server:
    <<: *pawl
    command: [serve, --workers, "0"]
    ports: ["127.0.0.1:7295:7295"]
    volumes: [home:/var/lib/pawl, work:/work]
    healthcheck:
      test: [CMD, curl, -fsS, "http://localhost:7295/healthz"]

  worker:
    <<: *pawl
    command: [worker, --drain, 60s]
    stop_grace_period: 75s
    volumes: [home:/var/lib/pawl, work:/work]
    deploy:
      replicas: 2

volumes:
  db:
  home:
  work:
