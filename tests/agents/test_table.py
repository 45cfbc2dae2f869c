import pkgutil
from typing import get_args

import pytest

from automaton import agents
from automaton.loops.agent_names import AgentName
from automaton.loops.definition import AgentSettings

pytestmark = pytest.mark.quick


def test_every_agent_is_in_the_table_under_the_name_of_its_file():
    files = {module.name for module in pkgutil.iter_modules(agents.__path__) if not module.ispkg}
    assert files - {"protocol"} == set(get_args(AgentName))
    for name in get_args(AgentName):
        assert agents.agent_of(None, AgentSettings(name=name))
    assert all(cli.name == name for name, cli in agents.clis().items())
