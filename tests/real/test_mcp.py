"""`maze mcp` as the official Python client sees it."""

import asyncio
import json

import pytest

pytestmark = pytest.mark.mcp


async def drive(project):
    from mcp import Client, StdioServerParameters

    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    server = StdioServerParameters(command="maze", args=["mcp"], cwd=project.folder, env=project.env)
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools == ["status", "next", "try", "history", "show", "insight", "strategy", "idea"]

        project.write("value.txt", "loss=90\n")
        kept = await call("try", message="--lower the value")
        assert (kept["status"], kept["value"], kept["description"]) == ("keep", 90, "--lower the value")
        project.write("value.txt", "loss=95\n")
        assert (await call("try", message="raise it", restore=True))["reason"] == "worse"

        assert (await call("status"))["best"]["value"] == 90
        assert [row["value"] for row in await call("history", all=True)] == [100, 90, 95]
        assert "+loss=90" in (await call("show", id=kept["id"]))["diff"]
        assert len((await call("next", n=2))["suggestions"]) == 2
        for tool in ["insight", "strategy", "idea"]:
            assert f"a {tool}" in json.dumps(await call(tool, text=f"a {tool}"))

        missing = await client.call_tool("show", {"id": 99})
        assert missing.is_error and "no finished experiment 99" in missing.content[0].text


def test_the_official_client_lists_and_calls_every_tool(project):
    project.configure({})
    asyncio.run(drive(project))
    assert project.git("show", "maze/main:value.txt") == "loss=90"
    assert (project.folder / "value.txt").read_text() == "loss=90\n"
