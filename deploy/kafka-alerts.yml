# Prometheus alerts for what a purgatory waits on. docs/runbook.md says what to do about each.
# The names are those of jmx_exporter's stock Kafka rules, and of Strimzi's.
#
# There is no alert on a fetch's RemoteTimeMs or on PurgatorySize: both are highest on an idle
# broker. A percentile freezes when its traffic stops, so each alert on one also needs traffic.
groups:
  - name: kafka-purgatory
    rules:
      - record: request:kafka_requests:rate5m
        expr: sum without (version) (rate(kafka_network_requestmetrics_requests_total[5m]))

      - alert: KafkaUnderMinIsr
        expr: kafka_server_replicamanager_underminisrpartitioncount > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} partitions on {{ $labels.instance }} refuse acks=all produces"

      - alert: KafkaProducesWaitForFollowers
        expr: |
          kafka_network_requestmetrics_remotetimems{request="Produce", quantile="0.99"} >= 100
          and ignoring (quantile) request:kafka_requests:rate5m > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Produces on {{ $labels.instance }} wait {{ $value }} ms for followers (p99)"

      - alert: KafkaSlowLocalWrites
        expr: |
          kafka_network_requestmetrics_localtimems{request="Produce", quantile="0.99"} >= 50
          and ignoring (quantile) request:kafka_requests:rate5m > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Appends on {{ $labels.instance }} take {{ $value }} ms (p99): look at its disk"

      - alert: KafkaHandlersStarved
        expr: |
          max without (request, quantile) (
            kafka_network_requestmetrics_requestqueuetimems{request=~"Produce|Fetch", quantile="0.99"} >= 50
            and ignoring (quantile) request:kafka_requests:rate5m > 0
          )
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Requests on {{ $labels.instance }} queue {{ $value }} ms for a handler (p99)"

      - alert: KafkaConsumerMinimumNotMet
        expr: |
          rate(kafka_server_delayedfetchmetrics_expires_total{fetcherType="consumer"}[5m])
            > ignoring (fetcherType, request) (0.9 * request:kafka_requests:rate5m{request="FetchConsumer"})
          and ignoring (fetcherType, request) (
            request:kafka_requests:rate5m{request="Produce"}
              >= ignoring (request) request:kafka_requests:rate5m{request="FetchConsumer"}
          )
          and ignoring (fetcherType, request) rate(kafka_server_brokertopicmetrics_bytesout_total{topic=""}[5m]) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "Consumer fetches on {{ $labels.instance }} expire with data: is fetch.min.bytes too high?"
