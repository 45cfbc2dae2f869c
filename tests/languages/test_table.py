import importlib
import pkgutil

import pytest

from automaton import languages
from automaton.languages.protocol import Language

pytestmark = pytest.mark.quick


def test_every_language_is_in_the_table_once():
    for module in pkgutil.iter_modules(languages.__path__):
        importlib.import_module(f"{languages.__name__}.{module.name}")
    defined = [each.__name__ for each in Language.__subclasses__()]
    assert sorted(type(each).__name__ for each in languages.LANGUAGES) == sorted(defined)
