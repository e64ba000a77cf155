"""Figures and widgets. A widget is handed the parts to run, and has a plain function behind it."""

from purgatory_lab.views.blind_drill import drill
from purgatory_lab.views.charts import bars, lines
from purgatory_lab.views.fetch import fetch_explorer, fetch_run
from purgatory_lab.views.handlers import handler_pool, handler_run
from purgatory_lab.views.lanes import timeline
from purgatory_lab.views.live_broker import live_dashboard
from purgatory_lab.views.machine.course_map import course_map
from purgatory_lab.views.mechanisms.array import node_array
from purgatory_lab.views.mechanisms.fetch_bytes import bytes_or_deadline
from purgatory_lab.views.mechanisms.handler_queue import handler_queue
from purgatory_lab.views.mechanisms.long_poll import one_consumer
from purgatory_lab.views.mechanisms.offsets import list_and_ring
from purgatory_lab.views.mechanisms.race import race_stepper
from purgatory_lab.views.mechanisms.reaper import reaper_at_work
from purgatory_lab.views.mechanisms.replicas import three_logs
from purgatory_lab.views.mechanisms.watchers import lists_and_timer
from purgatory_lab.views.mechanisms.wheel import wheel_frames, wheel_stepper
from purgatory_lab.views.mechanisms.wiring import wiring
from purgatory_lab.views.overview import dashboard, dashboard_run, opened_up
from purgatory_lab.views.paste_box import dump_box, real_broker
from purgatory_lab.views.prediction import compare, predict
from purgatory_lab.views.produce import produce_explorer, produce_run
from purgatory_lab.views.purge import purge_explorer, purge_history
from purgatory_lab.views.purge_cost import beside_2015, entries_scanned
from purgatory_lab.views.real_kafka import against_kafka
from purgatory_lab.views.rebalance import rebalance_explorer, rebalance_run

__all__ = [
    "against_kafka",
    "bars",
    "beside_2015",
    "bytes_or_deadline",
    "compare",
    "course_map",
    "dashboard",
    "dashboard_run",
    "drill",
    "dump_box",
    "entries_scanned",
    "fetch_explorer",
    "fetch_run",
    "handler_pool",
    "handler_queue",
    "handler_run",
    "lines",
    "list_and_ring",
    "lists_and_timer",
    "live_dashboard",
    "node_array",
    "one_consumer",
    "opened_up",
    "predict",
    "produce_explorer",
    "produce_run",
    "purge_explorer",
    "purge_history",
    "race_stepper",
    "real_broker",
    "reaper_at_work",
    "rebalance_explorer",
    "rebalance_run",
    "three_logs",
    "timeline",
    "wheel_frames",
    "wheel_stepper",
    "wiring",
]
