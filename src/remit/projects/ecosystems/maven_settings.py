"""Maven's XML: the user's settings without their secrets, and the modules of a project."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from remit.projects.tree import join
from remit.sandbox.access import host_text, without_credentials

# A profile's properties and all of <servers> may hold passwords.
_KEPT = re.compile(
    r"mirrors(/mirror(/(id|mirrorOf|url|blocked))?)?"
    r"|proxies(/proxy(/(id|active|protocol|host|port|nonProxyHosts))?)?"
    r"|profiles(/profile(/id|/(activation|repositories|pluginRepositories)(/.*)?)?)?"
    r"|(activeProfiles|pluginGroups)(/\w+)?"
    r"|toolchain(/type|/provides(/\w+)?|/configuration(/jdkHome)?)?"
)


def parse(text: str) -> Element:
    """Parse XML without namespaces. A file that is broken, or that declares entities, reads as an empty one."""
    try:
        root = fromstring("<empty/>" if "<!ENTITY" in text else text.lstrip())
    except (ParseError, ValueError):
        return Element("empty")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def public_copy(name: str, *files: Path) -> Element:
    """Merge these settings or toolchains files, the earlier first, without their secrets."""
    merged = Element(name)
    for file in files:
        _copy(parse(host_text(file)), merged, "")
    return merged


def _copy(source: Element, copy: Element, prefix: str) -> None:
    for child in source:
        if _KEPT.fullmatch(prefix + child.tag):
            section = copy.find(child.tag) if not prefix and child.tag != "toolchain" else None
            duplicate = SubElement(copy, child.tag) if section is None else section
            duplicate.text = without_credentials(_with_home(child.text or ""))
            _copy(child, duplicate, f"{prefix}{child.tag}/")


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
    """Yield each module's folder with its POM. `read` takes a path relative to the top folder."""
    folders = ["."]
    for folder in folders:
        pom = parse(read(join(folder, "pom.xml")))
        if pom.tag != "project":
            continue
        yield folder, pom
        named = (join(folder, element.text.strip()) for element in pom.iterfind(".//modules/module") if element.text)
        folders += [module for module in named if module not in folders and not module.startswith(("/", ".."))]


def coordinates(pom: Element) -> tuple[Path, str]:
    """Return a module's folder in a Maven repository, and its version."""
    group, artifact, version = (
        (pom.findtext(tag) or pom.findtext(f"parent/{tag}", "")).strip() for tag in ("groupId", "artifactId", "version")
    )
    return Path(*group.split("."), artifact), version
