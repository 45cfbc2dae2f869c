"""Ruby."""

from automaton.languages.protocol import Grammar, Language

_HOOKS = "before around setup let subject allow skip pending exit exit! fit fdescribe"


class Ruby(Language):
    name = "Ruby"
    suffixes = ".rb"
    tests = "*_spec.rb *_test.rb test_*.rb"
    grammars = {".rb": Grammar("tree_sitter_ruby", "ruby", _HOOKS)}
    configuration = "Gemfile Rakefile .rspec"
    builds = "Gemfile Rakefile"
    manifests = "Gemfile"
    wrappers = {"bundle": ""}
    interpreters = {"ruby": "-I"}
    imports = r"""^[ \t]*require[ \t]*["']([^"'\n]+)"""
