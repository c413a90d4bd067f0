"""Which program a configuration file belongs to, and where the usual ones are."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import javaproperties
import yaml

from ...config.errors import UsageError
from .apache import apache_logs
from .log4j import log4j_logs
from .log4j_syntax import from_members, from_properties, from_xml
from .logs import Log, read_text
from .nginx import nginx_logs
from .tomcat import tomcat_logs

_WEB_SERVERS = (
    "etc/apache2/apache2.conf", "etc/httpd/conf/httpd.conf", "usr/local/apache2/conf/httpd.conf",
    "etc/nginx/nginx.conf", "usr/local/nginx/conf/nginx.conf",
)  # fmt: skip
_TOMCAT = ("etc/tomcat*/server.xml", "opt/*tomcat*/conf/server.xml")
_IN_A_FOLDER = (
    "apache2.conf", "httpd.conf", "nginx.conf", "server.xml", "log4j*.xml", "log4j*.properties", "log4j*.y*ml",
    "log4j2*.json", "logback*.xml",
)  # fmt: skip
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)


def stock_configurations(root: Path = Path("/")) -> list[Path]:
    """Apache's and nginx's, or else Tomcat's."""
    web, tomcat = (
        [path for place in places for path in sorted(root.glob(place))] for places in (_WEB_SERVERS, _TOMCAT)
    )
    return web or tomcat


def logs_of(path: Path, defines: Mapping[str, str]) -> list[Log]:
    """The logs that a configuration file describes, or those of the configuration files in a folder."""
    path = path.absolute()
    if path.is_dir():
        folders = (path, path / "conf", path / "config")
        files = [file for folder in folders for name in _IN_A_FOLDER for file in sorted(folder.glob(name))]
        return [log for file in files for log in logs_of(file, defines)]
    try:
        return _logs_of_file(path, defines)
    except ElementTree.ParseError as error:
        raise UsageError(f"{path}: not well-formed XML: {error}") from None
    except (javaproperties.InvalidUEscapeError, yaml.YAMLError, json.JSONDecodeError) as error:
        raise UsageError(f"{path}: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply to be a logging configuration") from None


def _logs_of_file(path: Path, defines: Mapping[str, str]) -> list[Log]:
    text = read_text(path)
    if path.suffix.lower() == ".xml":
        root = ElementTree.parse(path).getroot()
        if root.tag == "Server":
            return tomcat_logs(path, root, defines)
        if root.tag.lower().endswith("configuration"):
            return log4j_logs(path, from_xml(root), defines)
    elif path.suffix.lower() == ".properties":
        return log4j_logs(path, from_properties(javaproperties.loads(text)), defines)
    elif path.suffix.lower() in (".yaml", ".yml", ".json", ".jsn"):
        for key, members in _document(path, text).items():
            if str(key).lower() == "configuration" and isinstance(members, dict):
                return log4j_logs(path, from_members(key, members), defines)
    elif re.search(r"(?m)(?:^|[;}])\s*(?:http|events)\s*\{", text):
        return nginx_logs(path, defines)
    elif re.search(r"(?im)^\s*(Include\w*|\w+Log|LogFormat|Use)\s", text):
        return apache_logs(path, defines)
    raise UsageError(f"{path}: expected Apache's main configuration or nginx's, a server.xml, or Log4J's or Logback's")


def _document(path: Path, text: str) -> dict[Any, Any]:
    """With every value as text: YAML would otherwise take the level `off` for false."""
    if path.suffix.lower().startswith(".j"):
        # Log4J allows comments. Their line feeds stay, for the line numbers in errors.
        text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        text = json.dumps(json.loads(text))
    elif any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
        raise UsageError(f"{path}: Log4J does not follow YAML's aliases; write the value out")
    document = yaml.load(text, yaml.BaseLoader)
    return document if isinstance(document, dict) else {}
