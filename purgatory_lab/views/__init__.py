"""Figures and widgets. A widget is handed the parts to run, and has a plain function behind it."""

from purgatory_lab.views.blind_drill import drill
from purgatory_lab.views.charts import bars, compare, lines
from purgatory_lab.views.fetch import fetch_explorer, fetch_run
from purgatory_lab.views.handlers import handler_pool, handler_run
from purgatory_lab.views.lanes import timeline
from purgatory_lab.views.live_broker import live_dashboard
from purgatory_lab.views.overview import dashboard, dashboard_run
from purgatory_lab.views.paste_box import dump_box, real_broker
from purgatory_lab.views.produce import produce_explorer, produce_run
from purgatory_lab.views.purge import purge_explorer, purge_history
from purgatory_lab.views.purge_cost import beside_2015, entries_scanned
from purgatory_lab.views.race import race_stepper
from purgatory_lab.views.real_kafka import against_kafka
from purgatory_lab.views.rebalance import rebalance_explorer, rebalance_run
from purgatory_lab.views.wheel import wheel_frames, wheel_stepper

__all__ = [
    "against_kafka",
    "bars",
    "beside_2015",
    "compare",
    "dashboard",
    "dashboard_run",
    "drill",
    "dump_box",
    "entries_scanned",
    "fetch_explorer",
    "fetch_run",
    "handler_pool",
    "handler_run",
    "lines",
    "live_dashboard",
    "produce_explorer",
    "produce_run",
    "purge_explorer",
    "purge_history",
    "race_stepper",
    "real_broker",
    "rebalance_explorer",
    "rebalance_run",
    "timeline",
    "wheel_frames",
    "wheel_stepper",
]
