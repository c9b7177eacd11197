# PROFILES=/path/to/a/directory docker compose -f docker/compose.yaml up
# Without PROFILES it serves the bundled example. With TOKEN_FILE=/path/to/a/file it requires that token.
# Add --profile dashboards before `up` for Prometheus, and for Grafana on http://127.0.0.1:3000.
# The password of its user admin: docker compose -f docker/compose.yaml exec grafana cat /var/lib/grafana/admin-password
name: memprofd

services:
  memprofd:
    image: memprofd
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      # The name that other services of this file reach it by.
      MEMPROFD_ALLOW_HOST: memprofd
      MEMPROFD_TOKEN_FILE: ${TOKEN_FILE:+/run/secrets/token}
    secrets: [token]
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - ${PROFILES:-../docs/example}:/profiles:ro
      # Gzipped profiles and private copies are unpacked here.
      - /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    profiles: [dashboards]
    secrets: [token]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.3.3
    profiles: [dashboards]
    depends_on: [memprofd, prometheus]
    entrypoint: [sh, /etc/grafana/with-password.sh, /run.sh]
    environment:
      # Change it together with the image: a newer plugin may not load in an older Grafana.
      GF_PLUGINS_PREINSTALL_SYNC: yesoreyeram-infinity-datasource@3.11.1
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/memprofd.json
    secrets: [token]
    ports:
      - "127.0.0.1:3000:3000"
    volumes:
      - ./grafana/with-password.sh:/etc/grafana/with-password.sh:ro
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

secrets:
  token:
    # Prometheus and Grafana always send one, which a daemon without a token ignores.
    file: ${TOKEN_FILE:-./grafana/no-token}

volumes:
  prometheus:
  grafana:
