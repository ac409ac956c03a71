"""Parses an access log: eight fields on each line, with tabs between them."""

import re
from datetime import UTC, datetime
from urllib.parse import unquote

ADDRESS = r"(\d+)\.(\d+)\.(\d+)\.(\d+)"
MOMENT = r"(\d+)-(\d+)-(\d+)T(\d+):(\d+):(\d+)Z"
METHOD = r"GET|PUT|POST|DELETE"
TARGET = r"/([^?]*)\?(.*)"
STATUS = r"[1-5]\d\d"
SIZE = r"(\d+)([kM]?)B"
DELAY = r"(\d+\.\d+)(m?)s"
CLIENT = r"(\w+)/(\d+)\.(\d+)"


def required(match: re.Match[str] | None) -> re.Match[str]:
    if match is None:
        raise ValueError("malformed field")
    return match


def address(text: str) -> bytes:
    match = required(re.fullmatch(ADDRESS, text))
    return bytes(map(int, match.groups()))


def moment(text: str) -> datetime:
    match = required(re.fullmatch(MOMENT, text))
    year, month, day, hour, minute, second = map(int, match.groups())
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC)


def method(text: str) -> str:
    match = required(re.fullmatch(METHOD, text))
    return match[0]


def target(text: str) -> tuple[list[str], str]:
    match = required(re.fullmatch(TARGET, text))
    return match[1].split("/"), unquote(match[2])


def status(text: str) -> int:
    match = required(re.fullmatch(STATUS, text))
    return int(match[0])


def size(text: str) -> int:
    match = required(re.fullmatch(SIZE, text))
    return int(match[1]) * {"": 1, "k": 1000, "M": 1000_000}[match[2]]


def delay(text: str) -> float:
    match = required(re.fullmatch(DELAY, text))
    return float(match[1]) / (1000 if match[2] else 1)


def client(text: str) -> tuple[str, int, int]:
    match = required(re.fullmatch(CLIENT, text))
    return match[1].lower(), int(match[2]), int(match[3])


FIELDS = (address, moment, method, target, status, size, delay, client)


def parse(lines: list[str]) -> list[list[object]]:
    return [[read(text) for read, text in zip(FIELDS, line.split("\t"), strict=True)] for line in lines]
