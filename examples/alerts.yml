# Prometheus alerts for QueuePro. Every worker reports the same queue depths, hence max().
groups:
  - name: queuepro
    rules:
      - alert: QueueProDown
        expr: absent(queuepro_broker_up)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No QueuePro process is being scraped.

      - alert: QueueProBrokerDown
        expr: queuepro_broker_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot use its broker. Its log says why.'

      - alert: QueueProNotConsuming
        expr: max by (consumer) (queuepro_consuming) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is taking the jobs of {{ $labels.consumer }}.

      - alert: QueueProDeadLetters
        expr: sum by (consumer, stage) (increase(queuepro_dead_letters_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Jobs of {{ $labels.consumer }} were given up in stage {{ $labels.stage }}.
          description: '`queuepro dead list` shows why, and `queuepro dead replay` sends them again.'

      - alert: QueueProHostDown
        expr: max by (consumer, host) (queuepro_host_failures_in_a_row)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.host }} keeps failing the calls of {{ $labels.consumer }}.'

      - alert: QueueProManyFailedTries
        expr: |
          sum by (consumer) (rate(queuepro_failed_tries_total[5m]))
            / sum by (consumer) (rate(queuepro_tries_total[5m])) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the tries of {{ $labels.consumer }} fail.'

      - alert: QueueProBacklogGrowing
        expr: |
          max by (consumer, queue) (queuepro_queue_messages{queue=~"ready|set_aside|callbacks"}) > 1000
            and max by (consumer, queue) (delta(queuepro_queue_messages[15m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.consumer }} is falling behind: {{ $value }} in {{ $labels.queue }}.'

      - alert: QueueProResultsUnread
        expr: |
          max by (consumer) (queuepro_queue_messages{queue="results"}) >= 1000
            and max by (consumer) (delta(queuepro_queue_messages{queue="results"}[1h])) > 0
            and max by (consumer) (queuepro_result_readers) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.consumer }} has {{ $value }} results that nobody reads, and counting.'
          description: Read the success queue, or set success_retention to a duration or none.

      - alert: QueueProBrokenHook
        expr: sum by (consumer) (increase(queuepro_broken_hooks_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A hook of {{ $labels.consumer }} throws, hangs or returns nonsense. The log names it.
