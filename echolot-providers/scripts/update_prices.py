"""Rewrites data/prices.toml from the installed genai-prices package (pip install genai-prices)."""

import datetime
import importlib.metadata
from pathlib import Path

from genai_prices import data_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

PROVIDERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "anthropic": ("anthropic", ("claude-",)),
    "openai": ("openai", ("gpt-4", "gpt-5", "gpt-6", "o1", "o3", "o4")),
    "gemini": ("google", ("gemini-",)),
}
NOT_FOR_CHAT: tuple[str, ...] = (
    "audio", "embedding", "image", "live", "realtime", "search", "transcribe", "tts",
)  # fmt: skip
RATES: dict[str, str] = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache-read": "cache_read_mtok",
    "cache-write": "cache_write_mtok",
}


def rates(price: ModelPrice, long: bool) -> str:
    fields = []
    for key, attribute in RATES.items():
        rate = getattr(price, attribute, None)
        if isinstance(rate, TieredPrices):
            rate = rate.tiers[-1].price if long and rate.tiers else rate.base
        if rate is not None:
            fields.append(f"{key} = {float(rate):g}")
    return ", ".join(fields)


def entry(price: ModelPrice) -> str:
    text = rates(price, long=False)
    if isinstance(price.input_mtok, TieredPrices) and price.input_mtok.tiers:
        (tier,) = price.input_mtok.tiers
        text += f", long-after = {tier.start}, long = {{ {rates(price, long=True)} }}"
    return f"{{ {text} }}"


def names(model: ModelInfo, prefixes: tuple[str, ...]) -> list[str]:
    """The model's id, and the other names that it goes by exactly."""
    exact = [getattr(clause, "equals", "") for clause in getattr(model.match, "or_", [])]
    return [name for name in dict.fromkeys([model.id, *exact]) if name.startswith(prefixes)]


def main() -> None:
    now = datetime.datetime.now(datetime.UTC)
    licence = importlib.metadata.distribution("genai-prices").read_text("licenses/LICENSE") or ""
    lines = [
        "# US dollars per million tokens, and windows in tokens. Written by scripts/update_prices.py",
        f"# from genai-prices {importlib.metadata.version('genai-prices')}"
        " (https://github.com/pydantic/genai-prices):",
        "#",
        *(f"# {line}".rstrip() for line in licence.strip().splitlines()),
        "",
        "version = 1",
        f'date = "{now.date()}"',
    ]
    known = {provider.id: provider for provider in data_snapshot.get_snapshot().providers}
    for provider, (source, prefixes) in PROVIDERS.items():
        prices: dict[str, str] = {}
        windows: dict[str, str] = {}
        for model in known[source].models:
            price = model.get_prices(now)
            if model.deprecated or any(word in model.id for word in NOT_FOR_CHAT):
                continue
            for name in names(model, prefixes):
                if getattr(price, "input_mtok", None) and getattr(price, "output_mtok", None):
                    prices.setdefault(name, entry(price))
                if model.context_window:
                    windows.setdefault(name, str(model.context_window))
        for title, table in (("prices", prices), ("windows", windows)):
            lines += ["", f"[{title}.{provider}]", *(f'"{k}" = {v}' for k, v in table.items())]
    (Path(__file__).parent.parent / "data/prices.toml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
