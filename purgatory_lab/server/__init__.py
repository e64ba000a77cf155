"""The broker in real time, speaking Kafka's protocol over TCP."""

from purgatory_lab.server.server import Server, start_broker

__all__ = ["Server", "start_broker"]
