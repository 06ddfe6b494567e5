name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Node ${{ matrix.node }} on KurrentDB and MongoDB
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    env:
      MONGODB_TEST_COMMANDS: 1
      MONGODB_URL: mongodb://127.0.0.1:27017/?replicaSet=rs0
      EVENTSTOREDB_URL: esdb://127.0.0.1:2113?tls=false
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: docker compose up --wait
      - run: npm ci
      - run: npm run typecheck
      - run: npm run lint
      - run: npm test
      - if: failure()
        run: docker compose logs --tail 200

  shop:
    name: A lookup through the shop's container
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: echo "INDEXTABLE_TOKEN=$(openssl rand -hex 16)" >> "$GITHUB_ENV"
      - run: docker compose --profile shop up --wait shop
      - name: Register Ada, and find her by email
        shell: bash
        run: |
          call() { curl --fail-with-body --silent --header "Authorization: Bearer $INDEXTABLE_TOKEN" "$@"; }
          call http://127.0.0.1:3000/commands/RegisterUser \
            --json '{"userId":"u7","email":"Ada@example.com","name":"Ada","city":"London"}'
          call 'http://127.0.0.1:3000/projections/users/indexes/byEmail?key=ada@example.com&waitFor=latest' |
            jq --exit-status '.items[0].id == "u7"'
      - if: failure()
        run: docker compose --profile shop logs --tail 200
