"""What the simulation and the server share: settings, the trace, and the metrics made from it."""
