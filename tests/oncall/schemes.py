"""Renames our own export as other exporters' published rules would name the same MBeans."""

from prometheus_client.parser import text_string_to_metric_families

_PER_SEC = ("requests", "errors", "expires", "bytesout")


def mbeans(text):
    """Domain, type, name, other properties, attribute and value, from the stock rules' names."""
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            _, domain, kind, name, *suffix = sample.name.split("_")
            labels, attribute = dict(sample.labels), "Count" if suffix else "Value"
            if quantile := labels.pop("quantile", None):
                attribute = f"{quantile[2:]}thPercentile"
            if suffix == ["percent"]:
                name, attribute = f"{name}percent", "OneMinuteRate"
            yield (
                domain,
                kind,
                name + "persec" * (name in _PER_SEC),
                labels,
                attribute,
                sample.value,
            )


def line(name, labels, value):
    pairs = "".join(f'{key}="{each}",' for key, each in labels.items())
    return f"{name}{f'{{{pairs}}}' * bool(pairs)} {float(value)}\n"


def no_rules(domain, kind, name, labels, attribute, value):
    return line(f"kafka_{domain}_{kind}_{attribute}", labels | {"name": name}, value)


def confluent(domain, kind, name, labels, attribute, value):
    quantile = {"quantile": f"0.{attribute[:-12]}"} if "Percentile" in attribute else {}
    suffix = "_total" * (attribute == "OneMinuteRate")
    labels = {key.lower(): each for key, each in labels.items()}
    return line(f"kafka_{domain}_{kind}_{name}{suffix}", labels | quantile, value)


def bitnami(domain, kind, name, labels, attribute, value):
    """It drops the percentiles, and its greedy patterns run properties together."""
    if "Percentile" in attribute:
        return ""
    if kind == "requestmetrics":
        error = f", error={labels['error']}" if "error" in labels else ""
        request = {"request": labels["request"] + error}
        return line(f"kafka_network_{kind}_{name}_count", request, value)
    if kind == "delayedoperationpurgatory":
        words = [kind, name, *labels.values()]
    else:
        words = [kind, *["total"] * (domain == "server"), name, *sum(labels.items(), ())]
    return line("_".join(["kafka", domain, *words, attribute]).lower(), {}, value)


def cp_helm(domain, kind, name, labels, attribute, value):
    if kind == "kafkarequesthandlerpool":
        return line(f"cp_kafka_{kind}_{name}", {}, value)
    return line(f"cp_kafka_server_{kind}_{name}", {}, value) if kind == "replicamanager" else ""


def otel(domain, kind, name, labels, attribute, value):
    names = {
        ("totaltimems", "99thPercentile"): "kafka_request_time_99p_milliseconds",
        ("totaltimems", "Count"): "kafka_request_time_milliseconds_total",
        ("purgatorysize", "Value"): "kafka_purgatory_size",
        ("underreplicatedpartitions", "Value"): "kafka_partition_under_replicated",
    }
    found = names.get((name, attribute))
    return line(found, dict(zip(["type"], labels.values(), strict=False)), value) if found else ""


def jmx_tool(domain, kind, name, labels, attribute, value):
    properties = "".join(f",{key}={each}" for key, each in labels.items())
    return f"kafka.{domain}:type={kind},name={name}{properties}:{attribute}\t{value}\n"


COMPLETE, PARTIAL = (no_rules, confluent, jmx_tool), (bitnami, cp_helm, otel)


def renamed(text, scheme):
    return "".join(scheme(*mbean) for mbean in mbeans(text))
