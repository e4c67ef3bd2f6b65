"""The services that the settings name. Each client loads only then."""

from remit.app import App
from remit.channels.channel import Channel
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.trigger import Source
from remit.domain.wording import counted, listed


def channels_for(app: App) -> dict[Source, Channel]:
    settings = app.settings
    channels: list[Channel] = []
    if settings.github:
        from remit.channels.forges.github import GitHubChannel

        channels.append(GitHubChannel(app, settings.github))
    if settings.jira:
        from remit.channels.trackers.jira import JiraChannel

        channels.append(JiraChannel(app, settings.jira))
    if settings.feishu:
        from remit.channels.chats.feishu import FeishuChannel

        channels.append(FeishuChannel(app, settings.feishu))
    if settings.ci:
        from remit.channels.ci import CiChannel

        channels.append(CiChannel(app, settings.ci))
    return {channel.source: channel for channel in channels}


async def check_services(app: App) -> dict[str, Criterion]:
    findings: dict[str, Criterion] = {}
    for source, channel in channels_for(app).items():
        try:
            findings[source] = Criterion(ok=True, evidence=await channel.examine())
        except RemitError as error:
            findings[source] = Criterion(ok=False, evidence=str(error))
        finally:
            await channel.close()
    if findings or app.settings.rules:
        unheard = [rule.name for rule in app.settings.rules if rule.source not in findings]
        words = f"{app.settings.intake.mode}, with {counted(len(app.settings.rules), 'rule')}"
        fault = f"; no service is set up for {listed(unheard)}" if unheard else ""
        findings["intake"] = Criterion(ok=not unheard, evidence=words + fault)
    return findings
