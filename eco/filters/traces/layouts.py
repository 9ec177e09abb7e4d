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
    r"-packages/|/lib(?:64)?/(?:python|pypy)\d"
    r'|File "<(?!string>|stdin>|console>|template>|doctest|ipython)'  # Generated code
    r'|File "(?:pandas|numpy|scipy|pyarrow|sklearn|lxml|src/lxml|uvloop|asyncpg)/\S+\.p(?:yx|xi)"'  # Cython
)
_PYTHON_PLUMBING = Pattern(r"<frozen |/importlib/|/runpy\.py|/unittest/case\.py|/_pytest/|/pluggy/")
_NATIVE_NAME = r"(?:0x\w++:? (?:in )?|#\d++ )"
_NATIVE_LIBRARY = Pattern(
    r"[ (]/(?:usr/)?(?:local/)?(?:lib|include)|/include/c\+\+/|sysdeps/|\(lib[\w+]++\.so"
    r"|libsanitizer/|compiler-rt|vg_replace|vgpreload"
    rf"|{_NATIVE_NAME}(?:__interceptor_|__[almt]san|operator (?:new|delete)|(?:void )?(?:std|__gnu_cxx)::)"
    rf"|{_NATIVE_NAME}(?:[mc]alloc|realloc|free|mem(?:cpy|set|move)|str(?:cpy|len|cat|dup)) \("
)
_NATIVE_PLUMBING = Pattern(
    rf"{_NATIVE_NAME}(?:__libc_start\w*|_start|start_thread|_*clone3?|\(below main\)) "
)
_GO_STANDARD = (
    "bufio|bytes|context|crypto|database|encoding|fmt|html|internal|io|log|math|net|os|reflect|regexp"
    "|slices|sort|strconv|strings|sync|syscall|text|time"
)

LAYOUTS = (
    TraceLayout(  # File "app.py", line 9, in main, with its source below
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
    TraceLayout(  # Python's faulthandler: File "app.py", line 9 in main
        ("most recent call first",),
        Pattern(r'(?m)^ ++File "(?P<path>[^"\n]++)", line (?P<line>\d++) in (?P<name>\S++)$'),
        "{path}:{line} in {name}",
        _PYTHON_LIBRARY,
        _PYTHON_PLUMBING,
    ),
    TraceLayout(  # at java.base/java.util.List.get(List.java:42) ~[app.jar]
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
            r"\b(?:junit|opentest4j|surefire|sbt|org\.(?:testng|assertj|hamcrest|gradle|scalatest))\."
            r"|\.reflect\.|<generated>"
        ),
    ),
    TraceLayout(  # Node's `at run (/app/a.js:1:2)`, and Vitest's `❯ run a.js:1:2`
        ("  at ", "\nat ", "❯ "),
        Pattern(
            r"(?m)^[ \t]*+(?P<lead>(?:at|❯) (?:[^\n]+ \((?=[^(\n]*+$)|async |\S++ (?=\S++$))?)"  # Its name
            r"(?:file://)?(?P<path>[^\s():]*+(?::(?!\d)[^\s():]*+)?)"
            r"(?P<end>(?:(?<![\d ])|(?<=[/.]\w+)):\d++:\d++\)?"  # :1:2, but not the end of a time
            r"|(?<=<anonymous>|native)\)?|(?<=\(index) \d++\))"  # A frame with no place
            r"(?P<after> \{|,)?$"
        ),
        "{lead}{path}{end}",
        Pattern(r"node_modules/|\(<anonymous>\)|\(native\)|\(index \d|[ (]node:"),
        Pattern(
            r"[ (](?:node:)?internal/|node:(?:async_hooks|assert|diagnostics)|new Promise \("
            r"|node_modules/(?:jest-|@jest/|expect/|mocha/|@?vitest/|chai/)"
        ),
    ),
    TraceLayout(  # Go: `main.run(0x1)`, and `/app/main.go:9 +0x1d` below it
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
    TraceLayout(  # Rust: `3: app::run`, and perhaps `at src/main.rs:9:5` below it
        ("ack backtrace:", "at /rustc/"),
        Pattern(
            r"(?m)^ *+\d++: ++(?:0x\w++ - )?(?P<name>"
            r".+(?=::h[0-9a-f]{16}$)|.++(?=\n ++at \S++$)"  # Anything with a hash or a place
            r"|<.*>(?:::\S++)?|[\w\[\]]++::.++|_\w++|main|rust_begin_unwind|<unknown>"  # Or else a symbol
            r")(?:::h\w++)?"
            r"(?:\n ++at(?P<space> )(?P<path>[^\s:]++)(?P<line>[:\d]++))?$"
        ),
        "{name}{space}{path}{line}",
        Pattern(r"/\.cargo/(?:registry|git)/"),
        Pattern(
            r"/rustc/|/rustlib/|sysdeps/|__libc_start"
            r"|(?:: +|- )(?:<?(?:std|core|alloc|test)(?:\[\w++\])?::.*|_.*|main|rust_begin_unwind|<unknown>)$"
        ),
    ),
    TraceLayout(  # from app.rb:9:in `run', and RSpec's `# ./app.rb:9:in ...`
        (":in `", ":in '"),
        Pattern(
            r"(?m)^[ \t]*+(?P<lead>(?:from |# )?)(?P<path><internal:[^>\n]++>|[^\s:]++)"
            r"(?P<end>:\d++:in [`'][^'\n]*+')$"
        ),
        "{lead}{path}{end}",
        Pattern(r"/gems/|/lib/ruby/|<internal:"),
        Pattern(r"/gems/(?:rspec|minitest|bundler)|kernel_require"),
    ),
    TraceLayout(  # Sanitizers: #1 0x4f5a in run src/a.c:9:5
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
    TraceLayout(  # valgrind: ==71==    by 0x109196: run (a.c:9)
        ("   at 0x",),
        Pattern(r"(?m)^(?:==\d++==)? ++(?P<lead>at|by) 0x[0-9A-F]++: (?P<name>.++)$"),
        "{lead} {name}",
        _NATIVE_LIBRARY,
        _NATIVE_PLUMBING,
    ),
)
