from types import SimpleNamespace

import pytest

from automaton.agents.prompts.answers import take_remarks
from automaton.agents.prompts.rendering import PROMPT_LIMIT, quote, render_prompt, render_role
from automaton.errors import AutomatonError
from automaton.iteration.facts import recollect
from automaton.loops.definition import Definition, Guard, Holdout, Metric
from automaton.store import notes
from automaton.store.loop import Loop
from automaton.store.records import Candidate, Failure, Iteration, Verdict
from automaton.store.tasks import TEXT_LIMIT, Task

pytestmark = pytest.mark.quick
HUGE = "word " * 40_000


@pytest.fixture
def loop(tmp_path):
    loop = Loop("demo", tmp_path)
    loop.folder.mkdir(parents=True)
    return loop


def rendered(loop, template, **settings):
    loop.prompt_file.write_bytes(template)
    return render_prompt(
        SimpleNamespace(loop=loop, definition=Definition(name="demo", **settings)).loop,
        SimpleNamespace(loop=loop, definition=Definition(name="demo", **settings)).definition,
    )


@pytest.mark.parametrize("text", ["```\nout", "a ```` b\n`````", "`" * 10**5, "\x1b[31m``\x00`"])
def test_nothing_closes_a_quote(text):
    first, *inside, last = quote(text, 100).split("\n")
    assert first == f"{last}data" and last not in "\n".join(inside)
    assert len(quote(text, 100)) < 200


def test_a_quote_keeps_both_ends_and_no_key():
    text = quote(f"start ghp_{'a' * 36} {HUGE} end", 100)
    assert "start [secret]" in text and "end\n" in text and "left out" in text


def test_the_built_in_prompt_is_whole_when_every_part_is_huge(loop):
    definition = Definition(
        name="demo", goal=HUGE, gates=[HUGE], same_output=[HUGE],
        guards=[Guard(command=HUGE), *[Guard(command=HUGE, tolerance=0.15)] * 9],
        metric=Metric(command=HUGE), allow=[HUGE], sealed=[HUGE],
    )  # fmt: skip
    context = SimpleNamespace(loop=loop, definition=definition)
    task = Task(id=1, text="x" * TEXT_LIMIT, source="user", check=HUGE)
    facts = dict.fromkeys(("check_output", "broken", "profile", "steering", "redo"), HUGE)
    facts |= {name: [HUGE] for name in ("scripts", "notes", "lessons", "tries")}
    facts |= {name: [HUGE] for name in ("failing", "refused", "elsewhere")}
    text = render_role(
        context.definition, "base.md.j2", **facts, task=task, idea="", value=1, has_tests=True
    )
    assert len(text) <= PROMPT_LIMIT and text.endswith("`Lesson:`.\n")
    assert "may get up to 15% worse" in text


def test_an_own_template_is_cut_and_cannot_see_the_holdout(loop):
    endless = b"{{ loop.holdout }}{% for n in range(99999) %}{{ 'x' * 99999 }}{% endfor %}"
    text = rendered(loop, endless, holdout=Holdout(command="unseen"))
    assert "unseen" not in text and len(text) < PROMPT_LIMIT + 100


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (b"\n{% if %}", "line 2"),
        (b"{{ gaol }}", "gaol"),
        (b"{{ 1 / 0 }}", "zero"),
        (b"{{ loop.__class__.__mro__ }}", "unsafe"),
        (b"caf\xe9", "UTF-8"),
        (b" \r\n", "empty"),
    ],
)
def test_a_broken_template_is_named_with_its_fault(loop, template, cause):
    with pytest.raises(Failure, match=rf"prompt\.md\.j2.*{cause}"):
        rendered(loop, template)


def test_past_tries_say_why_but_never_what_the_holdout_said():
    rival = Candidate(number=2, commit="c", summary="Other", verdict=Verdict("rejected", "guard"))
    past = [
        Iteration(iteration=1, outcome="rejected", reason="holdout", detail="unseen", commit="a"),
        Iteration(iteration=2, outcome="failed", reason="baseline", detail="unseen"),
        Iteration(iteration=3, outcome="rejected", reason="gate", detail="It broke", commit="b",
                  summary="Cache it\n\nBody", candidates=[rival]),
    ]  # fmt: skip
    text = "\n".join(recollect(past, None))
    assert "rejected (holdout)" in text and "unseen" not in text
    assert "rejected (gate): Cache it\n    It broke\n    Beside it, rejected (guard): Other" in text


def test_remarks_are_found_however_they_are_dressed_but_not_in_an_echo():
    message = "Subject\nLesson: one\n- **lesson:** two\n2. **Lesson**: three\nLesson: echo\nLesson:"
    found = take_remarks(message, "Lesson", prompt="Rules\nLesson: echo\n")
    assert found == (["one", "two", "three"], "Subject")


def test_lessons_are_few_short_and_kept_once(loop):
    for text in [*map(str, range(30)), "15", " ", HUGE]:
        notes.add_lesson(loop, text)
    kept = notes.lessons(loop)
    assert (len(kept), kept[-2], len(kept[-1])) == (notes.KEPT_LESSONS, "15", notes.LESSON_WIDTH)
    assert kept.count("15") == 1


def test_a_note_that_would_not_fit_the_prompt_is_refused(loop):
    for _ in range(4):
        notes.add_note(loop, "note", "x" * notes.TEXT_LIMIT)
    with pytest.raises(AutomatonError, match="--drop-note"):
        notes.add_note(loop, "note", "One more")
    assert notes.add_note(loop, "idea", "An idea still fits") == notes.next_idea(loop)
