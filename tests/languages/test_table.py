import importlib
import pkgutil

import pytest

from automaton import languages
from automaton.languages.protocol import Language

pytestmark = pytest.mark.quick


def test_every_language_is_in_the_table_once():
    for module in pkgutil.iter_modules(languages.__path__, "automaton.languages."):
        importlib.import_module(module.name)
    listed = [type(each).__name__ for each in languages.LANGUAGES]
    assert sorted(listed) == sorted(each.__name__ for each in Language.__subclasses__())
