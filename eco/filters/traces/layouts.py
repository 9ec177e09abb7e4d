"""How each runtime prints a frame, and which frames are not the project's."""

from msgspec import Struct

from eco.text.pattern import Pattern


class TraceLayout(Struct, frozen=True):
    cues: tuple[str, ...]
    pattern: Pattern
    """Matches the whole lines of one frame. Besides the groups of `template`, it may have `source` (with its
    `margin`), `arguments`, and `after`: text that ends the frame's line without being part of it."""
    template: str
    library: Pattern
    plumbing: Pattern
    """Like `library`, searched for in the frame's lines less its source."""
    innermost_last: bool = False


_PYTHON_LIBRARY = Pattern(
    r'-packages/|/lib(?:64)?/(?:python|pypy)\d|File "<(?!string>|stdin>|console>|template>|doctest|ipython)'
    r'|File "(?:pandas|numpy|scipy|pyarrow|sklearn|lxml|src/lxml|uvloop|asyncpg)/\S+\.p(?:yx|xi)"'
)
_PYTHON_PLUMBING = Pattern(r"<frozen |/importlib/|/runpy\.py|/unittest/case\.py|/_pytest/|/pluggy/")
_NATIVE_NAME = r"(?:0x\w++:? (?:in )?|#\d++ )"
_NATIVE_LIBRARY = Pattern(
    r"[ (]/(?:usr/)?(?:local/)?(?:lib|include)|/include/c\+\+/|libsanitizer/|compiler-rt|vg_replace|vgpreload"
    rf"|sysdeps/|\(lib[\w+]++\.so|{_NATIVE_NAME}(?:__interceptor_|__[almt]san|operator (?:new|delete)"
    r"|(?:void )?(?:std|__gnu_cxx)::|(?:[mc]alloc|realloc|free"
    r"|mem(?:cpy|set|move)|str(?:cpy|len|cat|dup)) \()"
)
_NATIVE_PLUMBING = Pattern(
    rf"{_NATIVE_NAME}(?:__libc_start\w*|_start|start_thread|_*clone3?|\(below main\)) "
)
_GO_STANDARD = (
    "bufio|bytes|context|crypto|database|encoding|fmt|html|internal|io|log|math|net|os|reflect|regexp"
    "|slices|sort|strconv|strings|sync|syscall|text|time"
)

LAYOUTS = (
    TraceLayout(  # Python
        ('File "',),
        Pattern(
            r'(?m)^(?P<margin> *+(?P<bar>(?:\| )?) *+)File "(?P<path>[^"\n]++)", line (?P<line>\d++), '
            r"in (?P<name>.++)(?!\nFailed example:)(?P<source>(?:\n(?P=margin)  .*+)*+)"
        ),
        "{bar}{path}:{line} in {name}",
        _PYTHON_LIBRARY,
        _PYTHON_PLUMBING,
        innermost_last=True,
    ),
    TraceLayout(  # Python's faulthandler
        ("most recent call first",),
        Pattern(r'(?m)^ ++File "(?P<path>[^"\n]++)", line (?P<line>\d++) in (?P<name>\S++)$'),
        "{path}:{line} in {name}",
        _PYTHON_LIBRARY,
        _PYTHON_PLUMBING,
    ),
    TraceLayout(  # JVM
        ("\tat ", ".java:", ".kt:", ".scala:"),
        Pattern(
            r"(?m)^[ \t]*+at (?:[\w.@-]*+/){0,2}(?P<name>[\w$]++\.[^(\n]++)(?<! )"
            r"\((?P<place>[\w$-]++\.\w++(?::\d++)?|Native Method|Unknown Source|<generated>)\)(?: ~?\[.*\])?$"
        ),
        "at {name}({place})",
        Pattern(
            r"at (?!\S*Tests?[.$])(?:\S*/)?(?:javax?|jakarta|jdk|sun|kotlinx?|scala"
            r"|groovy|akka|reactor|android|okhttp3"
            r"|com\.(?:sun|fasterxml|google|zaxxer|mysql)|io\.(?:netty|grpc|micrometer)|ch\.qos"
            r"|org\.(?:apache|springframework|hibernate|eclipse|codehaus|postgresql|h2|jboss|mockito))\."
        ),
        Pattern(
            r"\b(?:junit|opentest4j|org\.(?:testng|assertj|hamcrest|gradle)|surefire)\.|\.reflect\.|<generated>"
        ),
    ),
    TraceLayout(  # Node, and vitest's arrows
        ("  at ", "\nat ", "❯ "),
        Pattern(
            r"(?m)^[ \t]*+(?P<lead>(?:at|❯) (?:[^(\n]++(?<= )\(|async |(?:\S++ )(?=\S++$))?)(?:file://)?"
            r"(?P<path>[^\s():]*+(?::(?!\d)[^\s():]*+)?)"
            r"(?P<end>(?<![\d ]):\d++:\d++\)?|(?<=[/.]\w+):\d++:\d++\)?"
            r"|(?<=<anonymous>|native)\)?|(?<=\(index) \d++\))"
            r"(?P<after> \{|,)?$"
        ),
        "{lead}{path}{end}",
        Pattern(r"node_modules/|\(<anonymous>\)|\(native\)|\(index \d|[ (]node:"),
        Pattern(
            r"[ (](?:node:)?internal/|node:(?:async_hooks|assert|diagnostics)|new Promise \("
            r"|node_modules/(?:jest-|@jest/|expect/|mocha/|@?vitest/|chai/)"
        ),
    ),
    TraceLayout(  # Go
        (".go:",),
        Pattern(
            r"(?m)^[ \t]*+(?P<lead>(?:created by )?)(?:[\w.~-]++/)*+(?P<name>(?:[^\s(]|\(\*)++)"
            r"(?:\((?:\.\.\.|(?P<arguments>[^()\n]*+))\)| in goroutine \d++)?\n"
            r"[ \t]++(?P<path>\S+?\.(?:go|s)):(?P<line>\d++)(?: \+0x\w++)?(?: fp=.*+)?$"
        ),
        "{lead}{name} {path}:{line}",
        Pattern(rf"/pkg/mod/|/vendor/|^\s*+(?:created by )?({_GO_STANDARD})[./].*+\n(?:.*/src/|\s++)\1/"),
        Pattern(r"^\s*+(?:created by )?(?:runtime[./]|testing\.|panic\()|_testmain\.go|/src/runtime/"),
    ),
    TraceLayout(  # Rust
        ("ack backtrace:", "at /rustc/"),
        Pattern(
            r"(?m)^ *+\d++: ++(?:0x\w++ - )?(?P<name>.+(?=::h[0-9a-f]{16}$)|.++(?=\n ++at \S++$)|"
            r"<.*>(?:::\S++)?"
            r"|[\w\[\]]++::.++|_\w++|main"
            r"|rust_begin_unwind|<unknown>)(?:::h\w++)?"
            r"(?:\n ++at(?P<space> )(?P<path>[^\s:]++)(?P<line>[:\d]++))?$"
        ),
        "{name}{space}{path}{line}",
        Pattern(r"/\.cargo/(?:registry|git)/"),
        Pattern(
            r"/rustc/|/rustlib/|sysdeps/|__libc_start"
            r"|(?:: +|- )(?:<?(?:std|core|alloc|test)(?:\[\w++\])?::.*|_.*|main|rust_begin_unwind|<unknown>)$"
        ),
    ),
    TraceLayout(  # Ruby, and RSpec's comments
        (":in `", ":in '"),
        Pattern(
            r"(?m)^[ \t]*+(?P<lead>(?:from |# )?)(?P<path><internal:[^>\n]++>|[^\s:]++)"
            r"(?P<end>:\d++:in [`'][^'\n]*+')$"
        ),
        "{lead}{path}{end}",
        Pattern(r"/gems/|/lib/ruby/|<internal:"),
        Pattern(r"/gems/(?:rspec|minitest|bundler)|kernel_require"),
    ),
    TraceLayout(  # Sanitizers
        ("  #0 ",),
        Pattern(
            r"(?m)^ ++#\d++ (?:0x\w++ ++(?:in )?)?(?P<name>.*?)"
            r"(?<= )(?:(?P<path>[^\s():]++)(?P<line>:\d++(?::\d++)?)"
            r"(?: \(\S+\+0x\w++\))?|(?P<module>\(\S+\+0x\w++\)))"
            r"(?: \(BuildId: \w++\))?$"
        ),
        "{name}{path}{line}{module}",
        _NATIVE_LIBRARY,
        _NATIVE_PLUMBING,
    ),
    TraceLayout(  # valgrind
        ("   at 0x",),
        Pattern(r"(?m)^(?:==\d++==)? ++(?P<lead>at|by) 0x[0-9A-F]++: (?P<name>.++)$"),
        "{lead} {name}",
        _NATIVE_LIBRARY,
        _NATIVE_PLUMBING,
    ),
)
