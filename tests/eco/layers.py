"""eco's parts, from the top down. A part imports only from its own layer and those below it."""

ECO_LAYERS = [
    "engine",
    "candidates raw_output",
    "context state",
    "compound",
    "rendering",
    "filters",
    "shapes selection pipeline audit",
    "recogniser settings line_rule",
    "command",
    "text guard tee budget marks __init__",
]
