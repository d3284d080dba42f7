"""Reads YAML as Prometheus does, into mappings that know their lines."""

import difflib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import promql_parser
import yaml

RENDER_THE_CHART = "render a Helm chart with `helm template` first"


class YamlMistake(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class YamlSection(dict[str, Any]):
    """A mapping that knows its lines."""

    line = 1
    lines: Mapping[str, int] = {}

    def mistake(self, key: str, problem: str) -> YamlMistake:
        return YamlMistake(self.lines.get(key, self.line), problem)

    def allow_only(self, known: Sequence[str]) -> None:
        for key in self:
            if key not in known:
                near = difflib.get_close_matches(key, known, n=1)
                hint = f"; did you mean {near[0]!r}?" if near else ""
                raise self.mistake(key, f"unknown key {key!r}{hint}")

    def text(self, key: str) -> str:
        if not isinstance(value := self.get(key) or "", str):
            raise self.mistake(key, f"`{key}` must be text; put it in quotes")
        return value

    def seconds(self, key: str) -> float:
        if re.fullmatch(r"0?|(0+[a-z]+)+", text := self.text(key)):  # the parser refuses zero
            return 0
        with suppress(ValueError):
            if text[-1].isalpha():  # a bare number is a duration only inside PromQL
                return promql_parser.parse_duration(text).total_seconds()
        raise self.mistake(key, f"`{key}` must be a duration such as 5m, not {text!r}")

    def section(self, key: str) -> "YamlSection":
        if not isinstance(value := self.get(key) or YamlSection(), YamlSection):
            raise self.mistake(key, f"`{key}` must be a mapping")
        return value

    def texts(self, key: str) -> dict[str, str]:
        section = self.section(key)
        return {name: section.text(name) for name in section}

    def sections(self, key: str) -> list["YamlSection"]:
        items = self.get(key) or []
        if not (isinstance(items, list) and all(isinstance(item, YamlSection) for item in items)):
            raise self.mistake(key, f"`{key}` must be a list of mappings")
        return items


class _Loader(yaml.composer.Composer, yaml.CSafeLoader):
    """Scalars stay text, as they do for Prometheus: `page: no` is not False.

    libyaml allows the tabs that Prometheus does. Its own composer would crash on deep nesting.
    """

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [each for each in resolvers if each[0].endswith((":merge", ":null"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)

    def construct_section(self, node: yaml.MappingNode) -> YamlSection:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise YamlMistake(key.start_mark.line + 1, "text that starts with {{ needs quotes")
            if key.value in lines and key.value != "<<":
                raise YamlMistake(key.start_mark.line + 1, f"the key {key.value!r} is given twice")
            lines[key.value] = key.start_mark.line + 1
        section = YamlSection(
            (str(k), v) for k, v in self.construct_mapping(node, deep=True).items()
        )
        section.line, section.lines = node.start_mark.line + 1, lines
        return section


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_section)
_Loader.add_multi_constructor("!", lambda *_: None)  # another tool's tag, such as !vault


def read_documents(text: str) -> list[object]:
    try:
        return [each for each in yaml.load_all(text, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = error.context_mark and f" ({error.context} from line {error.context_mark.line + 1})"
        hint = f"; {RENDER_THE_CHART}" * ("\n{{" in f"\n{text}")
        raise YamlMistake(line, f"not valid YAML: {error.problem}{begun or ''}{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise YamlMistake(line, f"not valid YAML: {error.reason}") from None
