"""Yarn 1 is kept from the hidden `.npmrc` above a workspace, and no other Yarn is touched."""

import pytest

from automaton.languages.node import Node
from automaton.languages.protocol import Place


@pytest.mark.parametrize(
    ("names", "lent", "is_mounted", "expected"),
    [
        (["yarn.lock"], ["node_modules"], False, True),
        (["yarn.lock"], ["node_modules"], True, False),
        (["yarn.lock"], [], False, False),
        (["yarn.lock", ".yarnrc.yml"], ["node_modules"], False, False),
    ],
)
def test_who_gets_settings_of_automatons(tmp_path, names, lent, is_mounted, expected):
    for name in names:
        (tmp_path / name).touch()
    project, variables = tmp_path / "project", {}
    Node().activate(Place(project, tmp_path, project if is_mounted else tmp_path, lent), variables)
    assert ("YARN_CONFIG" in variables) == expected
