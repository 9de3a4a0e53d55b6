import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

from tests.thermite.workspace.notes import write
from thermite.workspace.claude_code import init_instance
from thermite.workspace.server import build_server


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert len(result.content[0].text) < 60_000
    return result.structured_content


@pytest.mark.e2e
def test_the_stdio_client_sees_a_note_edited_a_moment_before(instance):
    init_instance(instance=instance)
    entry = json.loads((instance / ".mcp.json").read_text())["mcpServers"]["thermite-workspace"]

    async def session():
        async with Client(StdioServerParameters(command=entry["command"], args=entry["args"])) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert set(tools) == {"index", "validate"}
            assert tools["index"].input_schema["properties"]["tags"]["items"] == {"type": "string"}

            write(instance, tags="[aa, bb, cc]")
            assert (await call(client, "index"))["tags"] == {"aa": 1, "bb": 1, "cc": 1}
            assert await call(client, "validate") == {"valid": True, "total": 0, "problems": []}

            write(instance, tags="[dd, dd, cc]")
            assert (await call(client, "index", tags=["aa"]))["notes"] == []
            assert (await call(client, "index", tags=["dd"]))["notes"][0]["path"] == "knowledge/shipping.md"
            checked = await call(client, "validate")
            assert not checked["valid"]
            assert "no duplicates" in checked["problems"][1]

    asyncio.run(session())


@pytest.mark.parametrize(
    ("tool", "arguments", "key", "count"),
    [
        ("index", {}, "tags", 601),
        ("index", {"tags": ["all"]}, "notes", 600),
        ("validate", {}, "problems", 600),
    ],
)
def test_a_long_answer_comes_in_pages_that_miss_nothing(instance, tool, arguments, key, count):
    for number in range(600):
        write(instance, f"note-{number}.md", tags=f"[all, {'long-' * 20}{number}]")

    async def pages():
        async with Client(build_server(instance=instance)) as client:
            answers = [await call(client, tool, **arguments)]
            while offset := answers[-1].get("next_offset"):
                answers.append(await call(client, tool, **arguments, offset=offset))
            return answers

    answers = asyncio.run(pages())
    rows = [str(row) for answer in answers for row in answer[key]]
    assert len(answers) > 1
    assert len(rows) == len(set(rows)) == count


def test_a_missing_instance_is_an_error_that_the_agent_can_read(tmp_path):
    async def ask():
        async with Client(build_server(instance=tmp_path / "gone")) as client:
            return await client.call_tool("index", {})

    result = asyncio.run(ask())
    assert result.is_error
    assert "no instance directory" in result.content[0].text
