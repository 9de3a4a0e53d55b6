from typing_extensions import TypedDict


class SettingChange(TypedDict):
    """Values are text as it was written, or null when unknown. A new setting has no `before`."""

    setting: str
    before: str | None
    after: str | None
