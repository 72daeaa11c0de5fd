"""Prints how many tokens each row has, with the `tokenizers` package and the chat template.

usage: count_tokens.py TOKENIZER CONFIG TEMPLATE ROWS
These are tokenizer.json, tokenizer_config.json, chat_template.jinja, and a file with a request on
each line. The middle two may be empty. A template is somebody else's, so it runs in a sandbox.
"""

from __future__ import annotations

import datetime
import json
import re
import sys
from pathlib import Path
from typing import Any, NoReturn, TextIO

from advisor_helper.user_code import UsageError, run_reporting

# Some templates print the date, and the count must not change with it.
ANY_DAY = datetime.date(2025, 1, 15)
ROWS_AT_ONCE = 256


def _require(module: str) -> Any:
    try:
        return __import__(module, fromlist=["_"])
    except ImportError as error:
        raise UsageError(
            f"Python has no package '{module.partition('.')[0]}'. Run `pip install tokenizers "
            "jinja2`, or name an interpreter that has them with --python."
        ) from error


def _load_tokenizer(path: str) -> Any:
    tokenizers = _require("tokenizers")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(path)
    except Exception as error:  # the library raises nothing narrower
        raise UsageError(
            f"tokenizers {tokenizers.__version__} cannot read it as a tokenizer.json ({error}). "
            "Check the file, or upgrade the package."
        ) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _load_config(path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(path).read_bytes() or "{}"))
    except (ValueError, TypeError) as error:
        raise UsageError(f"its tokenizer_config.json is damaged ({error}). Restore it.") from error


def _special_tokens(config: dict[str, Any]) -> dict[str, str]:
    named = {key: value for key, value in config.items() if key.endswith("_token")}
    texts = {key: v.get("content") if isinstance(v, dict) else v for key, v in named.items()}
    return {key: text for key, text in texts.items() if isinstance(text, str)}


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class ChatTemplate:
    """Renders as transformers does, which takes many seconds to import."""

    def __init__(self, source: Any, special_tokens: dict[str, str]) -> None:
        listed = source if isinstance(source, list) else [{"name": "default", "template": source}]
        self._sources = {each["name"]: each["template"] for each in listed if each["template"]}
        self._compiled: dict[str, Any] = {}
        self._special_tokens = special_tokens
        self.complaint = ""

    def _compile(self, source: str) -> Any:
        environment = _require("jinja2.sandbox").ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(raise_exception=_refuse, strftime_now=ANY_DAY.strftime)
        # These tags only mark what the assistant says.
        source = re.sub(r"(\{%[-+]?\s*)generation\b", r"\1if true", source)
        return environment.from_string(re.sub(r"(\{%[-+]?\s*)endgeneration\b", r"\1endif", source))

    def render(self, messages: list[Any], tools: Any) -> str | None:
        """None if there is no template, or it refuses the chat."""
        name = "tool_use" if tools and "tool_use" in self._sources else "default"
        if name not in self._sources:
            return None
        try:
            if name not in self._compiled:
                self._compiled[name] = self._compile(self._sources[name])
            text: str = self._compiled[name].render(
                messages=messages,
                tools=(json.loads(tools) if isinstance(tools, str) else tools) if tools else None,
                documents=None,
                add_generation_prompt=False,
                **self._special_tokens,
            )
        except UsageError:
            raise
        except Exception as error:  # a template can raise anything
            self.complaint = self.complaint or str(error)[:200] or type(error).__name__
            if name not in self._compiled:
                del self._sources[name]
            return None
        return text


def _joined(row: dict[str, Any]) -> str:
    parts = []
    for message in row["messages"]:
        calls = message.get("tool_calls")
        parts.append(message["content"] + (_to_json(calls) if calls else ""))
    return ("\n" if row["chat"] else "").join(parts)


def _counts(tokenizer: Any, texts: list[str], plain: bool, end_token: str | None) -> list[int]:
    """A template prints its own special tokens. Trainers end plain text with one."""
    end = tokenizer.token_to_id(end_token) if plain and end_token else None
    encode = getattr(tokenizer, "encode_batch_fast", tokenizer.encode_batch)
    return [
        len(encoding) + (end is not None and encoding.ids[-1:] != [end])
        for start in range(0, len(texts), ROWS_AT_ONCE)
        for encoding in encode(texts[start : start + ROWS_AT_ONCE], add_special_tokens=plain)
    ]


def run(report: TextIO) -> None:
    tokenizer_path, config_path, template_path, rows_path = sys.argv[1:]
    tokenizer = _load_tokenizer(tokenizer_path)
    config = _load_config(config_path)
    special = _special_tokens(config)
    source = Path(template_path).read_text("utf-8", "replace") or config.get("chat_template")
    template = ChatTemplate(source, special)

    rows = [json.loads(line) for line in Path(rows_path).read_bytes().split(b"\n")]
    chats = [template.render(r["messages"], r["tools"]) if r["chat"] else None for r in rows]
    plain = [_joined(row) for i, row in enumerate(rows) if chats[i] is None]
    of_plain = iter(_counts(tokenizer, plain, True, special.get("eos_token")))
    of_chats = iter(_counts(tokenizer, [chat for chat in chats if chat is not None], False, None))
    reply = {
        "tokens": [next(of_plain if chat is None else of_chats) for chat in chats],
        "untemplated": sum(row["chat"] and chats[i] is None for i, row in enumerate(rows)),
        "complaint": template.complaint,
    }
    print(json.dumps(reply), file=report)


if __name__ == "__main__":
    run_reporting(run)
