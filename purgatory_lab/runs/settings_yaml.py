"""Settings that are held as YAML or JSON, where a key's place says whom it configures."""

import itertools
import re
from collections.abc import Iterator

import yaml

from purgatory_lab.runs.settings import SettingsError
from purgatory_lab.runs.settings_files import sections_of_lines
from purgatory_lab.runs.spellings import CLIENTS, Owners, Row, Section

Keys = tuple[str, ...]  # those that lead to a value. An item of a list has an empty one

_MOST_NODES = 200_000  # YAML's aliases can make a small file vast

_YAML_START = re.compile(r"(?: *(?:#.*)?\n)* *(?:---|\{|apiVersion:)")
_NESTING = re.compile(r"^[\w.-]+: *\n(?: +\S|- )", re.MULTILINE)
_NO_YAML = re.compile(r"^[\w.]+ *=|^\t", re.MULTILINE)
_OTHER_PROGRAM = re.compile("zookeeper|cruise|registry|connect(?!ion)|mirror|bridge|ksql|exporter")
_FIXES = {"\t": " Indent with spaces, not tabs.", "`": " Remove the ``` lines around it."}
_BROKERS = ("spec.kafka.config", "overrides", "overrideconfiguration", "extraconfig")


def sections_of(
    text: str, name: str, first_line: int = 1, count: Iterator[int] | None = None
) -> list[Section]:
    """Of a file in any form. YAML can hold whole files as its values, and all share one `count`."""
    looks_it = _YAML_START.match(text) or (_NESTING.search(text) and not _NO_YAML.search(text))
    if not (looks_it or name.lower().endswith((".yml", ".yaml", ".json"))):
        return sections_of_lines(text, first_line)
    try:
        return _Walk(text, first_line, count or itertools.count(1)).sections
    except (yaml.YAMLError, RecursionError) as error:  # its own message quotes the line
        mark = getattr(error, "problem_mark", None)
        place = f", at line {mark.line + first_line}" if mark else ""
        fix = _FIXES.get(text[mark.index : mark.index + 1], "") if mark else ""
        raise SettingsError(f"it is not valid YAML{place}.{fix}") from None


class _Walk:
    def __init__(self, text: str, first_line: int, count: Iterator[int]) -> None:
        self.sections: list[Section] = []
        self._text, self._first_line, self._count = text, first_line, count
        self._scripts: set[yaml.Node] = set()  # read already, through an alias
        # JSON may be indented with tabs, and YAML may not.
        spaced = text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text
        for document in yaml.compose_all(spaced, yaml.SafeLoader):
            self._spring = Section()
            self._visit(document, ())
            self.sections.append(self._spring)

    def _visit(self, node: yaml.Node, keys: Keys) -> None:
        members = list(self._members(node))
        scalars = {key: value.value for key, value in members if isinstance(value, yaml.ScalarNode)}
        if keys and scalars.get("enabled", "").lower() in ("false", "no", "off"):
            return
        if "kind" in scalars and "apiVersion" in scalars:  # a resource of Kubernetes
            keys = (*keys, "topic" if "topic" in scalars["kind"].lower() else scalars["kind"])
            members = [member for member in members if member[0] not in ("metadata", "status")]
        owners = _owners_at(keys)
        own, variables = Section([], owners, bool(keys)), Section([], _clients(owners), True)
        self.sections += own, variables
        for key, value in members:
            inner, line = (*keys, key), value.start_mark.line + self._first_line
            text = self._text_of(value)
            if text is None and not isinstance(value, yaml.ScalarNode):
                if keys or not key.startswith("x-"):  # Compose's templates, to be merged elsewhere
                    self._visit(value, inner)
            elif text and (
                key in ("", "command") or "\n" in text.strip() or key.endswith(".properties")
            ):
                self._read_file_in(value, inner, own, variables)
            elif spring := re.search(r"(?:^|\.)(spring\.(?:kafka|cloud)\..*)", ".".join(inner)):
                self._spring.rows.append(Row(spring[1], text, line))
            else:
                section = variables if key.isupper() else own
                section.rows.append(Row(key, text, line, ".".join(inner)))

    def _read_file_in(self, node: yaml.Node, keys: Keys, own: Section, variables: Section) -> None:
        if node in self._scripts:
            return
        self._scripts.add(node)
        is_block = getattr(node, "style", None) in ("|", ">")
        line = node.start_mark.line + self._first_line + is_block
        text = node.value.replace("\\u", "")
        try:
            sections = sections_of(text, keys[-1], line, self._count)
        except SettingsError:  # a template, say, or another program's file
            sections = sections_of_lines(text, line)
        for section in sections:
            section.rows = [row._replace(is_listed=False) for row in section.rows]
            if not keys[-1] and "\n" not in text:  # the items of one list belong together
                for row in section.rows:
                    (variables if row.key.isupper() else own).rows.append(row)
            else:
                if section.owners is None:
                    section.owners = _owners_at(keys)
                section.is_nested = True
                self.sections.append(section)

    def _members(self, node: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
        for item in node.value if isinstance(node, yaml.CollectionNode) else ():
            if next(self._count) > _MOST_NODES:
                raise SettingsError(f"it has over the limit of {_MOST_NODES:,} YAML values.")
            if isinstance(node, yaml.SequenceNode):
                yield _named_item(item) or ("", item)
            elif isinstance(item[0].value, str) and item[0].value != "<<":
                yield item[0].value, item[1]
        if isinstance(node, yaml.MappingNode):
            yield from self._merged_into(node)

    def _merged_into(self, node: yaml.MappingNode) -> Iterator[tuple[str, yaml.Node]]:
        """What `<<` brings. A mapping's own keys win, and then the first that is merged."""
        taken = {key.value for key, _ in node.value if isinstance(key.value, str)}
        for merge in (value for key, value in node.value if key.value == "<<"):
            for source in merge.value if isinstance(merge, yaml.SequenceNode) else [merge]:
                members = [member for member in self._members(source) if member[0] not in taken]
                taken.update(key for key, _ in members)
                yield from members

    def _text_of(self, node: yaml.Node) -> str | None:
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else str(node.value)
        start, end = node.start_mark.index, node.end_mark.index
        return self._text[start:end] if self._text.startswith("{{", start) else None  # a template


def _named_item(item: yaml.Node) -> tuple[str, yaml.Node] | None:
    """As Kubernetes writes a variable."""
    pairs = item.value if isinstance(item, yaml.MappingNode) else ()
    fields = {key.value: value for key, value in pairs if isinstance(key.value, str)}
    name = fields.get("name")
    if not isinstance(name, yaml.ScalarNode) or not fields.keys() & {"value", "valueFrom"}:
        return None
    nothing = yaml.ScalarNode("tag:yaml.org,2002:null", "", name.start_mark)
    return name.value, fields.get("value", nothing)


def _owners_at(keys: Keys) -> Owners | None:
    """The innermost key that names anyone decides."""
    names = [key.lower() for key in keys[-20:]]
    for name in reversed(names):
        if name in ("topic", "topics"):
            return ("topic",)
        if clients := tuple(client for client in CLIENTS if client in name):
            return clients
        if _OTHER_PROGRAM.search(name):
            return ()
    if names[-1:] == ["provisioning"]:  # a Helm chart's job, with defaults for the topics it makes
        return ("run", "broker")
    return ("broker",) if ".".join(names).endswith(_BROKERS) else None


def _clients(owners: Owners | None) -> Owners | None:
    return owners if owners and owners[0] in CLIENTS else None
