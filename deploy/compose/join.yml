# For a further machine: workers alone, on the first machine's stores.
services:
  worker:
    environment:
      SOMASCOPE_DATABASE_URL: postgresql://somascope@${STORES_ADDRESS}:5432/somascope
      SOMASCOPE_REDIS_URL: redis://:${REDIS_PASSWORD}@${STORES_ADDRESS:?Set it in .env}:6379
      SOMASCOPE_FILES_URL: ${SOMASCOPE_FILES_URL:?Set it in .env, as on the first machine}
    depends_on: !reset {}

  gateway: !reset null
  hair: !reset null
  face3d: !reset null
  matti: !reset null
  cleft: !reset null
  migrate: !reset null
  postgres: !reset null
  redis: !reset null
