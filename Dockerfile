# Serves the shop example. For your own app, copy your config in place of it.
FROM node:24-slim AS package
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm pack --pack-destination /tmp

FROM node:24-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=package /tmp/indextable-*.tgz /tmp/
RUN npm install --ignore-scripts /tmp/indextable-*.tgz zod@4 && npm cache clean --force \
  && mkdir .indextable && chown node:node .indextable
COPY examples/shop/indextable.config.ts examples/shop/events.ts examples/shop/users.ts examples/shop/orders.ts ./
USER node
EXPOSE 3000
HEALTHCHECK --interval=5s CMD ["node", "-e", "fetch('http://127.0.0.1:3000/health/ready').then((reply) => process.exit(reply.ok ? 0 : 1))"]
CMD ["node_modules/.bin/indextable", "serve", "--host", "0.0.0.0"]
