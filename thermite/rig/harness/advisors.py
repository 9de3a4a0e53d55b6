"""What the planner and the advisors may be shown of past research, and by which means."""

from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict

from kb.protocol.errors import Refusal
from kb.protocol.wire import checked
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import Writer

_RUNTIMES_WITH_FILES = ("opencode", "claude-code", "codex")


class AdvisorsFile(BaseModel):
    model_config = ConfigDict(strict=True)

    fetch_domains: str | list[str] | None = None


def _may_fetch_any_page(path: Path) -> bool:
    """A file that cannot be read is refused, and never taken as a no."""
    try:
        said = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        return False
    except yaml.YAMLError:
        raise Refusal(f'{path}: is not valid YAML or JSON. A star needs quotes: fetch_domains: "*"') from None
    domains = checked(AdvisorsFile, said or {}, prefix=f"{path}: ").fetch_domains or []
    return "*" in map(str.strip, domains.split(",") if isinstance(domains, str) else domains)


def kept_from_past_research(harness: Harness, reader: Writer) -> bool:
    """A teacher that may fetch any page could be led to send past research to one."""
    return reader.role == "teachers" and _may_fetch_any_page(harness.settings.advisors_file)


def reads_files(reader: Writer) -> bool:
    return reader.role == "planner" and reader.runtime in _RUNTIMES_WITH_FILES


def may_search(harness: Harness, reader: Writer) -> bool:
    without_tools = reader.runtime == "cli" or reader.name == "teachers:combiner"
    if without_tools or reads_files(reader) or kept_from_past_research(harness, reader):
        return False
    return bool(harness.folder(reader.run).knowledge.counts)
