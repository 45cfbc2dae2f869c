"""A project in which each change removes another chore, so that changes do not touch."""

from automaton.store.loop import Loop

COUNT = "ls chores | wc -l"
NEXT = 'rm "chores/$(ls chores | head -1)"'


def with_chores(project, count=9):
    project.commit({f"chores/{number}": f"chore {number}\n" for number in range(1, count + 1)})
    return project


def chore_loop(project, agent=NEXT, name="demo", **values):
    project.loop(agent, name, metric__command=COUNT, healer__every=0, **values)
    return Loop(name, project.path)


def land(project, count, name="demo"):
    return [project.ends("landed", name=name) for _ in range(count)]


def done(project, commit="automaton/demo", count=9):
    return [n for n in range(1, count + 1) if f"chores/{n}" not in project.files(commit)]


def outcomes(project, name="demo"):
    return [" ".join(filter(None, (e["outcome"], e["reason"]))) for e in project.log(name)]


def waiting(project, name="demo"):
    """The iterations on the branch, which has to be the base and then a line."""
    span = f"main..automaton/{name}"
    assert project.git("rev-list", f"automaton/{name}..main") == ""
    assert project.git("rev-list", "--merges", span) == ""
    trailer = "--format=%(trailers:key=Automaton-Iteration,valueonly)"
    return [int(word) for word in project.git("log", "--reverse", trailer, span).split()]
