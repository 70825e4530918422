# Puts Caddy in front of the gateway, which then publishes no port of its own.
services:
  gateway:
    ports: !reset []

  proxy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN:?Set it in .env to the name that callers will use}
      TLS: ${TLS:?Set it in .env, as .env.example shows}
    ports: ["80:80", "443:443"]
    volumes:
      - ./deploy/compose/Caddyfile:/etc/caddy/Caddyfile:ro
      - ./deploy/compose/certificates:/certificates:ro
      - proxy:/data
    depends_on: [gateway]
    restart: unless-stopped
    security_opt: [no-new-privileges:true]
    logging: {driver: local}
    healthcheck:
      test: nc -z 127.0.0.1 443
      interval: 15s

volumes:
  proxy:
