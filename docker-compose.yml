# For one machine: the passwords are well known, so every port is bound to loopback.
services:
  rabbitmq:
    image: rabbitmq:4-management
    # RabbitMQ files its data under its host name; with a new one it would start empty.
    hostname: rabbitmq
    restart: unless-stopped
    ports:
      - '127.0.0.1:5672:5672'
      - '127.0.0.1:15672:15672'
    volumes:
      - rabbitmq-data:/var/lib/rabbitmq
    healthcheck:
      # As root, an early check would create an Erlang cookie that the server cannot read.
      test: ['CMD', 'gosu', 'rabbitmq', 'rabbitmq-diagnostics', '-q', 'check_port_connectivity']
      interval: 10s
      timeout: 10s
      retries: 12

  queuepro:
    build: .
    init: true
    restart: unless-stopped
    depends_on:
      rabbitmq:
        condition: service_healthy
    environment:
      RABBITMQ_URL: amqp://guest:guest@rabbitmq
      # The dashboard at http://127.0.0.1:7420 asks for this.
      QUEUEPRO_TOKEN: ${QUEUEPRO_TOKEN:-local-development}
    ports:
      - '127.0.0.1:7420:7420'
    # Longer than shutdown_timeout (35s), so that running calls finish.
    stop_grace_period: 45s

volumes:
  rabbitmq-data:
