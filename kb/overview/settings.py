"""The values that were tried for the settings of some folders."""

from kb.access import Access
from kb.engine.overview.answers import KeptValue, SettingsAnswer, SettingSummary, SettingTry
from kb.engine.overview.settings import SettingValues, names_like, values_of
from kb.engine.tried.answers import evidence_of
from kb.overview.summary import past_for
from kb.protocol.names import DATA_NOTE

MAX_NAME = 200
DEFAULT_LIMIT, MAX_LIMIT = 200, 1000
DEFAULT_TRIES, MAX_TRIES = 1000, 100_000


def settings_for(
    access: Access,
    *,
    campaigns: list[str] | None = None,
    q: str = "",
    limit: int = DEFAULT_LIMIT,
    offset: int = 0,
    tries: int = DEFAULT_TRIES,
) -> SettingsAnswer:
    """The setting called `q`, then those whose names hold its words, each with its newest `tries`."""
    past = past_for(access, campaigns)
    names = names_like(past, q.strip())
    settings = (values_of(past, one) for one in names[offset : offset + limit])
    return SettingsAnswer(
        note=DATA_NOTE, settings=[_summary(one, tries) for one in settings], more=len(names) > offset + limit
    )


def _summary(setting: SettingValues, most: int) -> SettingSummary:
    steps = setting.steps[-most:] if most else []
    origins = {step.entry.origin for step in steps}
    return SettingSummary(
        name=setting.name,
        aliases=setting.aliases,
        count=setting.tries,
        tries=[
            SettingTry(
                id=entry.id,
                campaign=entry.campaign,
                run=entry.run,
                before=change["before"],
                after=change["after"],
                outcome=entry.outcome,
                delta=entry.delta,
                doubted=[*entry.doubted],
                **evidence_of(entry),
            )
            for entry, change in steps
        ],
        unread=[one.id for one in setting.unread[-most:]] if most else [],
        kept=[
            KeptValue(campaign=run.last.campaign, run=run.last.run, value=run.kept)
            for run in setting.runs
            if run.last.origin in origins
        ],
    )
