"""Holds the course against a real Apache Kafka: `make conformance`. It needs a JDK and Maven."""
