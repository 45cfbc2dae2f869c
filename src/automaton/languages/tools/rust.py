"""Rust's tools."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from automaton.errors import CommandFailed
from automaton.languages.protocol import Source
from automaton.languages.tools.protocol import Call, Edit, Finding, Formatter, Linter, Site, Toolbox
from automaton.system.text import tail


class Rustfmt(Formatter):
    name = "cargo fmt"
    suffixes = ".rs"
    settings = "Cargo.toml"

    def probe(self, site: Site) -> None:
        site.run("cargo", "fmt", "--version")

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        """All of it, since only cargo knows each file's edition."""
        site.run("cargo", "fmt", "--all")


class Clippy(Linter):
    name = "cargo clippy"
    suffixes = ".rs"
    hooks = "clippy"
    settings = r"clippy.toml .clippy.toml Cargo.toml:^\[(workspace\.)?lints\.clippy]"
    switches = r"--all-(features|targets) --no-default-features --tests -[AWD][\w:-]+"
    valued = "--features -[AWD]"
    is_whole = True

    def probe(self, site: Site) -> None:
        site.run("cargo", "clippy", "--version")

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        own = [word for word in call.options if word.startswith("--") and word != "--"]
        levels = [word for word in call.options if not word.startswith("--")]
        # A denied lint would end the build before the other crates are checked.
        options = ["--offline", "--workspace", "--message-format=json", *own, "--", *levels]
        result = site.run("cargo", "clippy", *options, "--cap-lints=warn", codes=(0, 101))
        events = (json.loads(line) for line in result.out.splitlines() if line.startswith("{"))
        said = [event["message"] for event in events if event.get("reason") == "compiler-message"]
        if not result.ok:
            errors = "".join(each["rendered"] for each in said if each["level"] == "error")
            raise CommandFailed(f"cargo clippy failed:\n{tail(errors or result.err)}")
        manifest = site.run("cargo", "locate-project", "--workspace", "--message-format=plain")
        workspace = Path(manifest.out.strip()).parent
        found = (
            Finding(
                site.relative(str(workspace / span["file_name"])),
                span["line_start"],
                span["column_start"],
                each["code"]["code"],
                each["message"],
                _edits(each, span["file_name"]),
            )
            for each in said
            if each["code"]
            for span in [span for span in each["spans"] if span["is_primary"]][:1]
        )
        return list(dict.fromkeys(found))


def _edits(said: dict[str, Any], file: str) -> tuple[Edit, ...]:
    for spans in (child["spans"] for child in said["children"]):
        kinds = {(span["suggestion_applicability"], span["file_name"]) for span in spans}
        if kinds == {("MachineApplicable", file)}:
            return tuple(
                Edit(s["byte_start"], s["byte_end"], s["suggested_replacement"]) for s in spans
            )
    return ()


class RustTools(Toolbox):
    tools = (Rustfmt(), Clippy())
    version = r'Cargo.toml:^rust-version\s*=\s*"(\d+\.\d+)'

    def linters(self, source: Source, used: Sequence[str], is_main: bool) -> list[str]:
        default = [Clippy.name] if "Cargo.toml" in source.files else []
        return super().linters(source, used, is_main) or default
