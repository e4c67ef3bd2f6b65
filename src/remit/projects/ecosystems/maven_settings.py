"""Maven's XML: the user's settings without their secrets, and the modules of a project."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from remit.projects.tree import join
from remit.sandbox.access import host_text, public

# A profile's properties and all of <servers> may hold passwords.
_KEPT = re.compile(
    r"mirrors(/mirror(/(id|mirrorOf|url|blocked))?)?"
    r"|proxies(/proxy(/(id|active|protocol|host|port|nonProxyHosts))?)?"
    r"|profiles(/profile(/id|/(activation|repositories|pluginRepositories)(/.*)?)?)?"
    r"|(activeProfiles|pluginGroups)(/\w+)?"
    r"|toolchain(/type|/provides(/\w+)?|/configuration(/jdkHome)?)?"
)


def parse(text: str) -> Element:
    """Without namespaces. A broken file reads as an empty one, and so does one that declares entities."""
    try:
        root = fromstring("<empty/>" if "<!ENTITY" in text else text.lstrip())
    except (ParseError, ValueError):
        return Element("empty")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def public_copy(name: str, *files: Path) -> Element:
    """These settings or toolchains files as one, with the earlier first."""
    merged = Element(name)
    for file in files:
        _copy(parse(host_text(file)), merged, "")
    return merged


def _copy(source: Element, copy: Element, at: str) -> None:
    for child in source:
        if _KEPT.fullmatch(at + child.tag):
            section = copy.find(child.tag) if not at and child.tag != "toolchain" else None
            twin = SubElement(copy, child.tag) if section is None else section
            twin.text = public(_with_home(child.text or ""))
            _copy(child, twin, f"{at}{child.tag}/")


def render(root: Element, **values: str) -> str:
    for tag, value in values.items():
        SubElement(root, tag).text = value
    return tostring(root, encoding="unicode")


def local_repository(*files: Path) -> Path:
    options = re.findall(r"-Dmaven\.repo\.local=(/\S+)", os.environ.get("MAVEN_OPTS", ""))
    named = (_with_home(parse(host_text(file)).findtext("localRepository", "")) for file in files)
    return Path(next(filter(None, (*options, *named)), Path.home() / ".m2/repository"))


def _with_home(text: str) -> str:
    return re.sub(r"\$\{(user\.home|env\.HOME)\}", lambda _: str(Path.home()), text.strip())


def modules(read: Callable[[str], str]) -> Iterator[tuple[str, Element]]:
    """Each folder of the build, with its POM. `read` takes a path from the top one."""
    folders = ["."]
    for folder in folders:
        pom = parse(read(join(folder, "pom.xml")))
        if pom.tag != "project":
            continue
        yield folder, pom
        named = (join(folder, it.text.strip()) for it in pom.iterfind(".//modules/module") if it.text)
        folders += [it for it in named if it not in folders and not it.startswith(("/", ".."))]


def coordinates(pom: Element) -> tuple[Path, str]:
    """A module's folder in a repository, and its version."""
    group, artifact, version = (
        (pom.findtext(tag) or pom.findtext(f"parent/{tag}", "")).strip() for tag in ("groupId", "artifactId", "version")
    )
    return Path(*group.split("."), artifact), version
