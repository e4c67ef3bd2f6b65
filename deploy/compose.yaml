# Put config.toml and remit.env beside this file. docs/service.md has the steps.
name: remit

services:
  remit:
    build: ..
    restart: unless-stopped
    env_file: remit.env
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:8377:8377
    volumes:
      - state:/var/lib/remit
      - ./config.toml:/var/lib/remit/config.toml:ro
    # Bubblewrap makes a user namespace and mounts /proc in it, which Docker's default profiles forbid.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
      - no-new-privileges=true
    cap_drop:
      - ALL
    stop_grace_period: 45s
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: remit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, remit]
      interval: 5s
      retries: 20

volumes:
  state:
  database:
