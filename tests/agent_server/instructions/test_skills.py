import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.instructions.arguments import fill_arguments
from agent_server.instructions.front_matter import split_front_matter


def front_matter(head):
    return split_front_matter(f"---\n{head}\n---\nText")[0]


@pytest.mark.parametrize(
    "typed",
    [
        "Publish a release. Use when: the user says ship it",
        "Close issues such as #12",
        "`make release`, with checks",
        '"Ship it" means this',
        "'Tis for releases",
        "[beta] Publish",
        "#12 and its like",
        "*Always* use this & that",
        "@maintainers only, {really}:",
        "> 5 files need this",
        r'Paths such as C:\new, "quoted" 😀',
    ],
)
def test_a_description_is_taken_as_typed(typed):
    assert front_matter(f"description: {typed}\nname: release").description == typed


@given(st.text(" :#`[]{}*&!%@,-?\\aé'\"|>", min_size=1))
def test_any_unquoted_line_is_taken_as_typed(rest):
    assert front_matter(f"description: x{rest}").description == " ".join(f"x{rest}".split())


@pytest.mark.parametrize(
    "value",
    [
        '"Use when: asked" # A comment',
        "'Use when: asked'",
        ">-\n  Use when:\n  asked",
        "|\n  Use when: asked",
        "Use when:\n  asked",
        "Use when:\nasked",
        "\n  Use when: asked\n",
    ],
)
def test_yamls_own_forms_work(value):
    assert (
        front_matter(f"description: {value}\n# A comment\nname: a").description.strip() == "Use when: asked"
    )


@pytest.mark.parametrize(
    "head",
    [
        "description:Use when: asked",
        "description : Use when: asked",
        '"description": Use when: asked',
        "  name: a\n  description: Use when: asked",
        "name: Release: Pro\narguments: [a] [b]\nuser-invocable:\ndescription: Use when: asked",
    ],
)
def test_keys_are_found_as_people_type_them(head):
    assert front_matter(head).description == "Use when: asked"


@pytest.mark.parametrize(("word", "meant"), [("yes", True), ("No", False), ('"true"', True), ("", False)])
def test_a_switch_takes_yamls_words(word, meant):
    assert front_matter(f"disable-model-invocation: {word}").disable_model_invocation is meant


def test_other_keys_cannot_spoil_the_file():
    head = """\
name: release # Short
when_to_use: Use when: asked
allowed-tools: # Only these
- Bash(git log:*)
metadata:
  team: docs
# A comment
  tags: [a, b
arguments: [issue, branch]
user-invocable: False # For now"""
    front = front_matter(head)
    assert (front.name, front.argument_names, front.user_invocable) == ("release", ("issue", "branch"), False)


@pytest.mark.parametrize(
    ("text", "typed", "filled"),
    [
        ("Fix $1 in $2", '12 "the parser"', "Fix 12 in the parser"),
        ("Fix $1 in $2", "12 “the parser”", "Fix 12 in the parser"),
        (r"\$ARGUMENTS is $ARGUMENTS", "a", r"\$ARGUMENTS is a"),
        ("Move $0 to $1", "a b", "Move a to b"),
        ("Move $ARGUMENTS[0] to $ARGUMENTS[1]", "a b", "Move a to b"),
        ("Move $ARGUMENTS[0] to $1", "a b", "Move a to b"),
        ("Fix $issue in $HOME", "12", "Fix 12 in $HOME"),
        ("Fix $1: $ARGUMENTS", "it's 'so' bad", "Fix it's: it's 'so' bad"),
        ("Fix $1 in $2", "$2 $ARGUMENTS", "Fix $2 in $ARGUMENTS"),
        ("Fix $1 in $2", "12", "Fix 12 in $2"),
        ("Fix $1", "12 with care", "Fix 12\n\nArguments: 12 with care"),
        ("Fix $ARGUMENTS", "", "Fix "),
        (r"Pay $1.50 or $100, not \$1", "a", "Pay $1.50 or $100, not \\$1\n\nArguments: a"),
        ("Run awk -F, '{print $0, $1}' $1", "a.csv", "Run awk -F, '{print $0, $1}' a.csv"),
    ],
)
def test_arguments_find_their_places(text, typed, filled):
    assert fill_arguments(text, typed, ["issue"]) == filled
