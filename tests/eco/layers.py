"""eco's parts, from the top down. A part imports only from its own layer and those below it."""

ECO_LAYERS = [
    "__init__",
    "engine",
    "candidates",
    "stages raw_output",
    "context state",
    "compound",
    "filters",
    "shapes selection claims audit",
    "recogniser settings line_rule",
    "command",
    "similarity text lines marks guard tee private_files budget",
]
