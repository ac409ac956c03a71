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
        assert " ".join(tools) == "status next try verdict history show drop insight strategy idea"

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


async def give_up_and_return(project):
    from mcp import Client, MCPError, StdioServerParameters

    reports, reported_twice = [], asyncio.Event()

    async def note(progress, *_):
        reports.append(progress)
        if len(reports) == 2:
            reported_twice.set()

    async def verdict():
        return json.loads((await client.call_tool("verdict")).content[0].text)

    gate = project.home / "gate"
    server = StdioServerParameters(command="maze", args=["mcp"], cwd=project.folder, env=project.env)
    async with Client(server) as client:
        assert (await client.call_tool("verdict")).is_error

        project.write("value.txt", "loss=90\n")
        cancelled = asyncio.create_task(client.call_tool("try", {"message": "cancelled"}, progress_callback=note))
        await asyncio.wait_for(reported_twice.wait(), 60)
        cancelled.cancel()
        assert reports[0] < reports[1]
        assert await verdict() == {"status": "running"}
        assert "Call verdict" in (await client.call_tool("try", {"message": "again"})).content[0].text
        gate.touch()
        assert ((await verdict())["status"], (await verdict())["description"]) == ("keep", "cancelled")

        gate.unlink()
        project.write("value.txt", "loss=80\n")
        with pytest.raises(MCPError):
            await client.call_tool("try", {"message": "timed out"}, read_timeout_seconds=1)
        gate.touch()
        assert (await verdict())["value"] == 80


def test_a_long_try_reports_progress_and_outlives_a_client_that_gave_up(project):
    project.env["MAZE_WRITABLE"] = str(project.home)
    project.write("bench.sh", 'until [ -e "$HOME/gate" ]; do sleep 0.1; done; echo "METRIC $(cat value.txt)"\n')
    project.configure({})
    asyncio.run(give_up_and_return(project))
    assert project.reasons() == ["improved", "improved"]
