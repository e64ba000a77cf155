"""One broker's metrics, written out in every format that `explain` reads."""

import io
import json

from purgatory_lab.oncall.readers.formats import read_dump

REMOTE = "kafka.network:type=RequestMetrics,name=RemoteTimeMs,request=Produce"
SIZE = "kafka.server:type=DelayedOperationPurgatory,name=PurgatorySize,delayedOperation=Fetch"
BEANS = {
    REMOTE: {"50thPercentile": 2.5, "99thPercentile": 31.75, "Count": 1200},
    SIZE: {"Value": 481},
}
FLAT = {f"{bean}:{name}": value for bean, values in BEANS.items() for name, value in values.items()}
EXPECTED = {
    ("RemoteTimeMs", "Produce", "p50"): 2.5,
    ("RemoteTimeMs", "Produce", "p99"): 31.75,
    ("RemoteTimeMs", "Produce", "count"): 1200,
    ("PurgatorySize", "Fetch", "value"): 481,
}

NO_RULES = """\
# HELP kafka_network_RequestMetrics_99thPercentile (kafka.network<type=RequestMetrics, name=LocalTimeMs, request=Fetch><>99thPercentile)
kafka_network_RequestMetrics_50thPercentile{name="RemoteTimeMs",request="Produce",} 2.5
kafka_network_RequestMetrics_99thPercentile{name="RemoteTimeMs",request="Produce",} 31.75
kafka_network_RequestMetrics_99thPercentile{name="RequestBytes",request="Produce",} 921.0
kafka_network_RequestMetrics_Max{name="RemoteTimeMs",request="Produce",} NaN
kafka_network_RequestMetrics_Count{name="RemoteTimeMs",request="Produce",} 1.2E3
kafka_server_DelayedOperationPurgatory_Value{name="PurgatorySize",delayedOperation="Fetch",} 481.0
"""
STOCK = """\
jvm_threads_current 80.0
kafka_network_requestmetrics_remotetimems{request="Produce",quantile="0.50"} 2.5
kafka_network_requestmetrics_remotetimems{request="Produce",quantile="0.99"} 31.75
kafka_network_requestmetrics_remotetimems_count{request="Produce"} 1200.0
kafka_server_delayedoperationpurgatory_purgatorysize{delayedOperation="Fetch"} 481.0
"""

# fmt: off
FORMATS = {
    "no rules": NO_RULES,
    "lower case": NO_RULES.lower().replace('"fetch"', '"Fetch"'),
    "stock rules": STOCK,
    "exporter 1.x": STOCK.replace("_count{", "_count_total{").replace('"0.50"', '"0.5"'),
    "fused": STOCK.replace('{request="Produce",quantile="0.50"}', '_50thPercentile{request="Produce"}'),
    "JmxTool original": ",".join(f'"{key}"' for key in ["time", *FLAT]) + "\n" + ",".join(map(str, [1700000000000, *FLAT.values()])) + "\n",
    "JmxTool properties": "time=1700000000000\n" + "".join(f"{key}={value}\n" for key, value in FLAT.items()),
    "JmxTool csv": 'time,"1700000000000"\n' + "".join(f'{key},"{value}"\n' for key, value in FLAT.items()),
    "JmxTool tsv": "time\t1700000000000\n" + "".join(f"{key}\t{value}\n" for key, value in FLAT.items()),
    "Jolokia bulk": json.dumps([{"request": {"mbean": bean}, "value": values, "status": 200} for bean, values in BEANS.items()]),
    "Jolokia pattern": json.dumps({"request": {"mbean": "kafka.*:*"}, "value": BEANS, "status": 200}, indent=2),
    "Jolokia attributes": "\n".join(json.dumps({"request": {"mbean": bean, "attribute": name}, "value": value}) for bean, values in BEANS.items() for name, value in values.items()),
}
# fmt: on


def log_line(api="PRODUCE", remote=2.5, client="shop", request=None, partition=None):
    entry = {
        "requestHeader": {"requestApiKey": 0, "clientId": client, "requestApiKeyName": api},
        "request": request or {"acks": -1},
        "response": {"responses": [{"partitions": [partition or {}]}], "throttleTimeMs": 9},
        "totalTimeMs": remote + 1.5,
        "requestQueueTimeMs": 0.25,
        "localTimeMs": 1.25,
        "remoteTimeMs": remote,
        "throttleTimeMs": 0,
        "responseQueueTimeMs": 0.0,
        "sendTimeMs": 0.0,
    }
    text = json.dumps(entry, separators=(",", ":"))
    return f"[2026-01-05 10:00:00,123] DEBUG Completed request:{text} (kafka.request.logger)\n"


def old_line(description, remote="2.5"):
    return f"[2019-01-05 10:00:00,123] DEBUG Completed request:{description} from connection a:1-b:2;totalTime:4,requestQueueTime:0,localTime:1,remoteTime:{remote},responseQueueTime:0,sendTime:0,securityProtocol:PLAINTEXT (kafka.request.logger)\n"


OLD_REQUESTS = {
    "RequestHeader(apiKey=PRODUCE, apiVersion=7, clientId=shop, correlationId=4) -- {acks=-1,timeout=30000,numPartitions=1},response:{error_code=0}": "Produce",
    "RequestHeader(apiKey=FETCH, apiVersion=11, clientId=f, correlationId=4) -- {replica_id=2,max_wait_time=500,min_bytes=1}": "FetchFollower",
    "RequestHeader(apiKey=FETCH, apiVersion=12, clientId=c, correlationId=4) -- FetchRequestData(clusterId=null, replicaId=-1, maxWaitMs=500, minBytes=1)": "FetchConsumer",
    "{api_key=1,api_version=3,correlation_id=9,client_id=c} -- {replica_id=-1,max_wait_time=500,min_bytes=1}": "FetchConsumer",
    "Name: FetchRequest; Version: 0; CorrelationId: 3; ClientId: f; ReplicaId: 1; MaxWait: 500 ms; MinBytes: 1 bytes": "FetchFollower",
    "Name: ProducerRequest; Version: 0; CorrelationId: 3; ClientId: shop; RequiredAcks: -1": "Produce",
}


def read(data):
    return read_dump(io.BytesIO(data.encode() if isinstance(data, str) else data), "dump")
