# For development: no TLS and no passwords, so the ports are bound to loopback.
#
#   docker compose up --wait
#   store: mongodb://127.0.0.1:27017/shop?replicaSet=rs0
#   log:   esdb://127.0.0.1:2113?tls=false
#   or, for Azure Table Storage, store: UseDevelopmentStorage=true
#
#   INDEXTABLE_TOKEN=$(openssl rand -hex 16) docker compose --profile shop up --wait
#   also serves the shop example at http://127.0.0.1:3000
name: indextable

services:
  kurrentdb:
    image: kurrentplatform/kurrentdb:26.1.1
    environment:
      KURRENTDB_INSECURE: 'true'
      KURRENTDB_CLUSTER_SIZE: '1'
      KURRENTDB_RUN_PROJECTIONS: None
    ports:
      - 127.0.0.1:2113:2113
    volumes:
      - kurrentdb:/var/lib/kurrentdb
    healthcheck:
      test: [CMD, curl, --fail, --silent, 'http://127.0.0.1:2113/health/live']
      interval: 2s
      timeout: 5s
      retries: 60

  mongodb:
    # MongoDB 8 does not start on Linux kernels from 6.19 to 7.0.13 (SERVER-121912).
    image: mongo:${MONGODB_VERSION:-7.0}
    # The test suite injects faults through test commands.
    command: [--replSet, rs0, --bind_ip_all, --setParameter, 'enableTestCommands=${MONGODB_TEST_COMMANDS:-0}']
    ports:
      - 127.0.0.1:27017:27017
    volumes:
      - mongodb:/data/db
    healthcheck:
      # The first check starts the replica set. Its member's address is right both in the container and on the host.
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - |
          if (!db.hello().setName) rs.initiate({ _id: 'rs0', members: [{ _id: 0, host: '127.0.0.1:27017' }] });
          quit(db.hello().isWritablePrimary ? 0 : 1);
      interval: 5s
      timeout: 15s
      retries: 24

  azurite:
    image: mcr.microsoft.com/azure-storage/azurite:3.35.0
    command: [azurite-table, --tableHost, 0.0.0.0, --location, /data, --disableTelemetry]
    ports:
      - 127.0.0.1:10002:10002
    volumes:
      - azurite:/data
    healthcheck:
      test: [CMD, node, --eval, "net.connect(10002, '127.0.0.1', () => process.exit())"]
      interval: 2s
      timeout: 5s
      retries: 30

  shop:
    profiles: [shop]
    build: .
    environment:
      INDEXTABLE_STORE: mongodb://mongodb:27017/shop?directConnection=true
      # Without one, the server says so and does not start.
      INDEXTABLE_TOKEN: ${INDEXTABLE_TOKEN:-}
    ports:
      - 127.0.0.1:3000:3000
    depends_on:
      mongodb:
        condition: service_healthy

volumes:
  azurite:
  kurrentdb:
  mongodb:
