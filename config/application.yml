# Every key is optional. docs/configuration.md lists them all.

broker:
  url: ${RABBITMQ_URL:embedded} # or an amqp(s):// URL, or a list of them for a cluster
  data_dir: .queuepro # the embedded broker's files
  delay_mode: queues # "plugin" waits in an x-delayed-message exchange instead
  queue_type: classic # or "quorum"; queues that already exist keep their type

server:
  host: ${QUEUEPRO_HOST:127.0.0.1} # beyond loopback, the API needs a token
  port: 7420
  token: ${QUEUEPRO_TOKEN:}

# Add a "<name>-consumer" block for each further consumer.
membership-consumer:
  api_queue: membership_api_requests_queue
  success_queue: membership_api_requests_success_queue
  exchange: membership_exchange
  routing_key: membership_key_default
  success_routing_key: membership_key_success
  x_delay: 120000 # milliseconds from one try to the next
  max_tries: 5 # counts the first call
  timeout: 30s # for one whole call
  concurrency: 256 # calls at once
