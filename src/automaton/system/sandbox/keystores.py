"""The places where keys, logins and doors to other processes are kept."""

import os
from functools import cache
from pathlib import Path

from automaton import paths

_IN_HOME = """
    .ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .npmrc .pgpass .my.cnf
    .password-store .vault-token .cargo/credentials .cargo/credentials.toml .gem/credentials
    .m2/settings.xml .gradle/gradle.properties .terraform.d .1password .Xauthority
    .config/gh .config/glab-cli .config/gcloud .config/git/credentials .config/op .config/rclone
    .config/sops .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings
    .mozilla .thunderbird .config/google-chrome .config/chromium .config/BraveSoftware
    .bash_history .zsh_history .python_history .psql_history .local/share/fish/fish_history
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish .env
    Library/Keychains Library/Cookies
    .claude .claude.json .codex .pi .gemini .config/opencode .local/share/opencode
"""
_IN_SYSTEM = """
    /run/user /run/dbus /run/docker.sock /run/podman /run/containerd /run/systemd/private
    /run/secrets /run/credentials /etc/shadow /etc/gshadow /etc/ssl/private
"""
_MOVED_BY = """
    GNUPGHOME DOCKER_CONFIG KUBECONFIG GH_CONFIG_DIR AWS_SHARED_CREDENTIALS_FILE SSH_AUTH_SOCK
    GOOGLE_APPLICATION_CREDENTIALS CLAUDE_CONFIG_DIR CODEX_HOME PI_CODING_AGENT_DIR
"""
_ACCEPTS_CONNECTIONS = b"00010000"


def hidden_places(project: Path, git_dir: Path) -> list[Path]:
    """What no confined command may read, Automaton's own records and workspaces included."""
    moved = tuple(filter(None, map(os.environ.get, _MOVED_BY.split())))
    own = [paths.config_dir(), paths.state_dir(), paths.cache_dir(), paths.installation() / "loops"]
    # A remote's address can hold a token. `.env` is also a name for a virtual environment.
    settings = [git_dir / "config", *filter(Path.is_file, project.glob(".env*"))]
    return [*_stores(Path.home(), moved), *own, project / ".automaton", *settings]


@cache
def _stores(home: Path, moved: tuple[str, ...]) -> list[Path]:
    places = [home / name for name in (*_IN_HOME.split(), *_IN_SYSTEM.split(), *moved)]
    real = (Path(os.path.realpath(place)) for place in places)
    # People link a history file to /dev/null.
    return [place for place in real if not place.is_relative_to("/dev")]


def listening_sockets() -> list[Path]:
    """The sockets in the file system on which some program of this Linux machine listens."""
    rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    names = {row[7] for row in rows if len(row) == 8 and row[3] == _ACCEPTS_CONNECTIONS}
    real = (os.fsdecode(os.path.realpath(name)) for name in names if name.startswith(b"/"))
    return sorted(map(Path, real))
