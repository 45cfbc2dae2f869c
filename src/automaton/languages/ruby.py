"""Ruby."""

from automaton.languages.protocol import Language


class Ruby(Language):
    name = "Ruby"
    suffixes = ".rb"
    tests = "*_spec.rb *_test.rb"
    configuration = "Gemfile Rakefile .rspec"
    manifests = "Gemfile"
    wrappers = {"bundle": ""}
    interpreters = {"ruby": "-I"}
    imports = r"""^[ \t]*require[ \t]*["']([^"'\n]+)"""
