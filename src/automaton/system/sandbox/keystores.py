"""The places where keys, logins and doors to other processes are kept."""

from pathlib import Path

from automaton import paths

_IN_HOME = """
    .ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .npmrc .pgpass
    .password-store .vault-token .cargo/credentials .cargo/credentials.toml .config/gh
    .config/gcloud .config/git/credentials .local/share/keyrings .mozilla .config/google-chrome
    .config/chromium .bash_history .zsh_history Library/Keychains
    .claude .claude.json .codex .pi .gemini .config/opencode .local/share/opencode
"""
_SOCKETS = "/run/user /run/dbus /run/docker.sock /run/podman /run/containerd /run/systemd/private"


def hidden_places() -> list[Path]:
    """What no confined command may read, Automaton's own records and workspaces included."""
    places = [Path.home() / name for name in _IN_HOME.split()] + list(map(Path, _SOCKETS.split()))
    own = [paths.config_dir(), paths.state_dir(), paths.cache_dir(), paths.installation() / "loops"]
    return [place.resolve() for place in (*places, *own)]
