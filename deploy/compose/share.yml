# For the first machine: opens PostgreSQL and Redis to workers on a private network.
services:
  postgres:
    ports: ["${STORES_ADDRESS:?Set it in .env to this machine's private address}:5432:5432"]
  redis:
    ports: ["${STORES_ADDRESS}:6379:6379"]
  migrate:
    environment:
      SOMASCOPE_FILES_URL: ${SOMASCOPE_FILES_URL:?Other machines cannot read this one's volume}
