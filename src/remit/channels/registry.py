"""Creates the channels that `settings.channels` lists."""

from typing import cast

from remit.app import App
from remit.channels.channel import Channel
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.trigger import Source
from remit.domain.wording import counted, listed
from remit.settings.channels import CHANNELS, load_class


def channel_class(source: Source) -> type[Channel]:
    return cast(type[Channel], load_class(CHANNELS[source].channel))


def channels_for(app: App) -> dict[Source, Channel]:
    """Creates each channel that has a table in the settings."""
    tables = {source: getattr(app.settings, source) for source in CHANNELS}
    return {source: channel_class(source)(app, table) for source, table in tables.items() if table}


async def check_channels(app: App) -> dict[str, Criterion]:
    """Tries each configured service for `remit doctor`."""
    findings: dict[str, Criterion] = {}
    for source, channel in channels_for(app).items():
        try:
            findings[source] = Criterion(ok=True, evidence=await channel.check())
        except RemitError as error:
            findings[source] = Criterion(ok=False, evidence=str(error))
        finally:
            await channel.close()
    if findings or app.settings.rules:
        orphans = [rule.name for rule in app.settings.rules if rule.source not in findings]
        summary = f"{app.settings.intake.mode}, with {counted(len(app.settings.rules), 'rule')}"
        problem = f"; no service is set up for {listed(orphans)}" if orphans else ""
        findings["intake"] = Criterion(ok=not orphans, evidence=summary + problem)
    return findings
