FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# Without scripts: "prepare" builds, and the sources come later so that this layer stays cached.
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts && chmod +x dist/main.js
# Jobs kept inside a container vanish with it, so the embedded broker has to be asked for by name.
RUN sed -i 's/${RABBITMQ_URL:embedded}/${RABBITMQ_URL}/' config/application.yml

FROM node:22-slim
ENV NODE_ENV=production QUEUEPRO_HOST=0.0.0.0
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/config config
RUN ln -s /app/dist/main.js /usr/local/bin/queuepro && install -d -o node -g node .queuepro
USER node
EXPOSE 7420
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:7420/ready').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/main.js"]
CMD ["start"]
