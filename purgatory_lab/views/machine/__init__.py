"""The broker, opened up. It is drawn from a run's trace, so it shows any broker's parts."""
