"""Figures and widgets. A widget is handed the parts to run."""

from purgatory_lab.views.blind_drill import drill, incident
from purgatory_lab.views.charts import bars, lines
from purgatory_lab.views.day_and_night import day_and_night
from purgatory_lab.views.fetch import fetch_explorer
from purgatory_lab.views.handlers import handler_pool
from purgatory_lab.views.lanes import timeline
from purgatory_lab.views.live_broker import live_dashboard
from purgatory_lab.views.machine.course_map import course_map
from purgatory_lab.views.mechanisms.array import node_array
from purgatory_lab.views.mechanisms.failover import faults, kill_the_leader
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
from purgatory_lab.views.overview import dashboard, opened_up
from purgatory_lab.views.paste_box import dump_box, real_broker
from purgatory_lab.views.prediction import predict
from purgatory_lab.views.produce import produce_explorer
from purgatory_lab.views.purge import purge_explorer
from purgatory_lab.views.purge_cost import beside_2015, entries_scanned
from purgatory_lab.views.real_kafka import against_kafka
from purgatory_lab.views.rebalance import rebalance_explorer, rebalance_run

__all__ = [
    "against_kafka",
    "bars",
    "beside_2015",
    "bytes_or_deadline",
    "course_map",
    "dashboard",
    "day_and_night",
    "drill",
    "dump_box",
    "entries_scanned",
    "faults",
    "fetch_explorer",
    "handler_pool",
    "handler_queue",
    "incident",
    "kill_the_leader",
    "lines",
    "list_and_ring",
    "lists_and_timer",
    "live_dashboard",
    "node_array",
    "one_consumer",
    "opened_up",
    "predict",
    "produce_explorer",
    "purge_explorer",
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
