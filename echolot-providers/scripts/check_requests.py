"""Checks the requests in the tests' snapshots against the types of the official SDKs.

pip install anthropic openai google-genai
"""

import json
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict

SNAPSHOTS: Path = Path(__file__).parent.parent / "tests/providers_api/snapshots"
# Not OpenAI's: the adapter sends these back only to a server that sent them.
ECHOED: frozenset[str] = frozenset({"reasoning_content", "extra_content"})


def check(value: Any, expected: Any, place: str) -> None:
    """Raises ValueError unless value has the type. Unlike the SDKs, it refuses unknown keys."""
    origin, arguments = get_origin(expected), get_args(expected)
    if hasattr(expected, "__value__"):
        check(value, expected.__value__, place)
    elif origin in (Annotated, Required, NotRequired):
        check(value, arguments[0], place)
    elif origin in (Union, types.UnionType):
        check_union(value, arguments, place)
    elif is_typeddict(expected) and isinstance(value, dict):
        fields = get_type_hints(expected, include_extras=True)
        required = {key for key, field in fields.items() if get_origin(field) is Required}
        extra = getattr(expected, "__extra_items__", None) is object
        if wrong := (required - set(value)) | (set() if extra else set(value) - set(fields) - ECHOED):
            raise ValueError(f"{place}: missing or unknown {sorted(wrong)}")
        for key in value.keys() & fields.keys():
            check(value[key], fields[key], f"{place}.{key}")
    elif isinstance(origin, type) and issubclass(origin, Mapping) and isinstance(value, dict):
        for key, item in value.items():
            check(item, arguments[1], f"{place}.{key}")
    elif is_list(origin) and isinstance(value, list):
        for index, item in enumerate(value):
            check(item, arguments[0], f"{place}[{index}]")
    elif not (value in arguments if origin is Literal else is_scalar(value, expected)):
        raise ValueError(f"{place}: {str(value)[:60]} is not {str(expected)[:60]}")


def check_union(value: Any, choices: tuple[Any, ...], place: str) -> None:
    errors = []
    for choice in choices:
        try:
            return check(value, choice, place)
        except ValueError as error:
            errors.append(str(error))
    raise ValueError(max(errors, key=lambda error: error.index(":")))


def is_list(origin: Any) -> bool:
    return origin in (list, Iterable) or "Sequence" in getattr(origin, "__name__", "")


def is_scalar(value: Any, expected: Any) -> bool:
    return expected in (object, Any, type(value)) or (expected is float and type(value) is int)


def check_gemini(body: dict[str, Any]) -> None:
    """These models refuse unknown keys themselves. Signatures must be Base64, as real ones are."""
    models: dict[str, Any] = {
        "contents": gemini.Content,
        "systemInstruction": gemini.Content,
        "tools": gemini.Tool,
        "generationConfig": gemini.GenerationConfig,
    }
    for key, value in body.items():
        for item in value if isinstance(value, list) else [value]:
            models[key].model_validate_json(json.dumps(item).replace("SIGNED", "U0lH"))


CHECKS: dict[str, Callable[[dict[str, Any]], None]] = {
    "anthropic": lambda body: check(body, MessageCreateParamsStreaming, "$"),
    "openai": lambda body: check(body, ResponseCreateParamsStreaming, "$"),
    "openai-compatible": lambda body: check(body, CompletionCreateParamsStreaming, "$"),
    "gemini": check_gemini,
}


def main() -> None:
    for name, validate in CHECKS.items():
        (snapshot,) = SNAPSHOTS.glob(f"*request_{name}.snap")
        text = snapshot.read_text().split("---\n", 2)[2]
        validate(json.loads(text)["body"])
        # The check must be able to fail: a misspelt key deep inside has to be noticed.
        try:
            validate(json.loads(text.replace('"role": "user"', '"rolle": "user"'))["body"])
        except ValueError:
            print(f"{name}: valid")
        else:
            sys.exit(f"{name}: a wrong request passed")


if __name__ == "__main__":
    main()
