import pkgutil

import pytest

from automaton import languages

pytestmark = pytest.mark.quick


def test_every_language_is_in_the_table_once():
    files = {module.name for module in pkgutil.iter_modules(languages.__path__)}
    listed = [type(each).__module__.rpartition(".")[2] for each in languages.LANGUAGES]
    assert sorted(listed) == sorted(files - {"protocol", "ruff_settings", "syntax", "tools"})
