"""The parts of Jira's JSON that Remit reads."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AliasPath, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from remit.channels.payload import Payload

UNKNOWN = "(unknown)"
"""Stands for an author whom Jira does not name, so that no rule matches."""

Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
EPOCH = datetime.fromtimestamp(0, UTC)


class JiraPayload(Payload):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class User(JiraPayload):
    account_id: str = ""
    name: str = ""
    display_name: str = ""
    account_type: str = ""

    @property
    def id(self) -> str:
        """Data Center has user names in place of account ids."""
        return self.account_id or self.name or UNKNOWN


class ServerInfo(JiraPayload):
    base_url: str = Field(pattern="^https?://[!-~]+$")


class Named(JiraPayload):
    id: str = ""
    name: str = ""


class Priority(Named):
    is_default: bool = False


class IssueType(Named):
    subtask: bool = False
    hierarchy_level: int = 0


class Status(Named):
    category: str = Field(default="", validation_alias=AliasPath("statusCategory", "key"))

    @property
    def done(self) -> bool:
        return self.category == "done"


class Linked(JiraPayload):
    key: str
    status: Status | None = Field(default=None, validation_alias=AliasPath("fields", "status"))


class IssueLink(JiraPayload):
    type: Named = Named()
    inward_issue: Linked | None = None


class Comment(JiraPayload):
    id: str
    author: User = User()
    update_author: User = User()
    body: JsonValue = None
    created: Time | None = None
    updated: Time | None = None
    visibility: dict[str, JsonValue] | None = None
    jsd_public: bool = Field(default=True, validation_alias="jsdPublic")

    @property
    def restriction(self) -> dict[str, JsonValue]:
        """The fields that give another comment the same readers. Empty for a public one."""
        internal: JsonValue = [{"key": "sd.public.comment", "value": {"internal": True}}]
        fields: dict[str, JsonValue] = {"visibility": self.visibility} if self.visibility else {}
        return fields | ({} if self.jsd_public else {"properties": internal})

    @property
    def edited(self) -> bool:
        return bool(self.created and self.updated and self.updated != self.created)


class File(JiraPayload):
    filename: str = ""


class Fields(JiraPayload):
    model_config = ConfigDict(extra="allow")

    summary: str = ""
    description: JsonValue = None
    labels: tuple[str, ...] = ()
    status: Status = Status()
    priority: Named | None = None
    assignee: User | None = None
    creator: User = User()
    issuelinks: tuple[IssueLink, ...] = ()
    attachment: tuple[File, ...] = ()
    updated: str = ""

    def custom(self, id: str | None) -> JsonValue:
        return (self.model_extra or {}).get(id or "")

    def has_label(self, label: str) -> bool:
        return _among(label, self.labels)

    def blockers(self, link_type: str) -> list[Linked]:
        """The issues that block this one, which Jira lists as inward links."""
        links = (link for link in self.issuelinks if link.type.name.casefold() == link_type.casefold())
        return [link.inward_issue for link in links if link.inward_issue]


class Issue(JiraPayload):
    key: str
    fields: Fields = Fields()
    names: dict[str, str] = Field(default_factory=dict)
    """The fields' names by id."""


class Item(JiraPayload):
    field: str = ""
    field_id: str = ""
    fieldtype: str = ""
    old_id: str = Field(default="", alias="from")
    new_id: str = Field(default="", alias="to")
    old: str = Field(default="", alias="fromString")
    new: str = Field(default="", alias="toString")


class Change(JiraPayload):
    """One entry of a changelog."""

    id: str = ""
    author: User = User()
    created: Time = EPOCH
    items: tuple[Item, ...] = ()
    mark: JsonValue = Field(default=None, validation_alias=AliasPath("historyMetadata", "extraData", "remit"))

    @property
    def name(self) -> str:
        return self.id or self.created.isoformat()

    def of(self, field: str) -> Item | None:
        """Returns the change to a system field. A custom field with the same name does not count."""
        system_items = (item for item in self.items if item.fieldtype != "custom")
        return next((item for item in system_items if item.field.casefold() == field), None)

    def adds(self, label: str) -> bool:
        item = self.of("labels")
        return item is not None and _among(label, item.new.split()) and not _among(label, item.old.split())

    def removes(self, label: str) -> bool:
        item = self.of("labels")
        return item is not None and _among(label, item.old.split()) and not _among(label, item.new.split())


class ScreenField(JiraPayload):
    required: bool = False
    has_default_value: bool = False
    allowed_values: tuple[JsonValue, ...] = ()


class Transition(Named):
    to: Status = Status()
    fields: dict[str, ScreenField] = Field(default_factory=dict)


class Project(Named):
    issue_types: tuple[IssueType, ...] = ()


def _among(label: str, labels: tuple[str, ...] | list[str]) -> bool:
    return label.casefold() in map(str.casefold, labels)
