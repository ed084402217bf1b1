broker:
  url: ${RABBITMQ_URL:embedded}
server:
  port: ${QUEUEPRO_PORT:7420}
  token: ${QUEUEPRO_TOKEN}
  allowed_origins: ['http://127.0.0.1:${PORT:3000}']
topics: [chat]
