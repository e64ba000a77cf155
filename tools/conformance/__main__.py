"""`python -m tools.conformance [PART...]`. With no part, it compares and records nothing new."""

import sys

from tools.conformance import clients, failover, operations, record

PARTS = {
    "operations": operations.main,
    "clients": clients.main,
    "failover": failover.main,
    "sweeps": record.sweeps,
    "dumps": record.dumps,
}

chosen = sys.argv[1:] or ["operations", "clients", "failover"]
if not set(chosen) <= set(PARTS):
    sys.exit(f"The parts are: {', '.join(PARTS)}.")
results = [PARTS[name]() for name in chosen]
sys.exit(int(not all(results)))
