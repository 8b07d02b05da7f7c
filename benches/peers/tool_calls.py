"""The OpenAI Agents SDK doing what `echolot agent` does in the tool-calls benchmark."""

import asyncio
import os
import sys

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI


@function_tool
async def list_requests(query: str) -> str:
    """List the saved requests whose name holds the query."""
    return "\n".join(name for name in os.listdir("requests") if query in name)


async def main(base_url: str, task: str) -> None:
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("script", AsyncOpenAI(base_url=base_url, api_key="none"))
    agent = Agent(name="assistant", instructions="Help.", model=model, tools=[list_requests])
    run = Runner.run_streamed(agent, task, max_turns=60)
    async for _ in run.stream_events():
        pass
    print(run.final_output)


asyncio.run(main(*sys.argv[1:]))
