broker:
  url: ${RABBITMQ_URL:embedded}
outbox:
  url: ${DATABASE_URL}
membership-consumer:
  max_tries: 5
