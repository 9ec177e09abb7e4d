"""How each runtime prints a frame, and which frames are not the project's."""

from msgspec import Struct

from eco.text.pattern import Pattern


class TraceLayout(Struct, frozen=True, kw_only=True):
    """One runtime's frames. A frame that is neither a library's nor plumbing is the project's own."""

    cues: tuple[str, ...]
    """The pattern runs only on text that holds one of these."""
    pattern: Pattern
    """Matches the whole lines of one frame. Besides the groups of `template`, it may have:

    source      the quoted statement, each line of which starts with the group `margin`
    arguments   the raw words of a call's arguments, which are left out
    after       text that ends the frame's line without being part of the frame
    """
    template: str
    """How the frame is shown, with the pattern's groups in braces."""
    library: Pattern
    """Is found in a frame of code that the project depends on. A frame's `source` is not searched."""
    plumbing: Pattern
    """Is found in a frame that only starts the program or the test, or raises on its behalf."""
    innermost_last: bool = False


IN_A_TEST = Pattern(
    r"/test_\w++\.py|_test\.(?:py|go|rb)\b|_spec\.rb|\.(?:test|spec)\.[cm]?[jt]sx?\b"  # Its file
    r"| in test_\w++$"  # Its function, in Python
    r"|at \S*Tests?[.$]"  # Its class, on the JVM
)
"""A test's frame is never taken for a library's: the project may be installed, or be that very library."""

_PYTHON_LIBRARY = Pattern(
    r"-packages/|/lib(?:64)?/(?:python|pypy)\d"
    r'|File "<(?!string>|stdin>|console>|template>|doctest|ipython)'  # Generated code
    r'|File "(?:pandas|numpy|scipy|pyarrow|sklearn|lxml|src/lxml|uvloop|asyncpg)/\S+\.p(?:yx|xi)"'  # Cython
)
_PYTHON_PLUMBING = Pattern(
    r'<frozen (?:importlib\._bootstrap|runpy)|/runpy\.py|/importlib/__init__\.py".* in import_module'
    r"|/unittest/case\.py|-packages/_pytest/outcomes\.py"  # assertEqual and pytest.fail
    r'|(?:env|/usr|/local)/bin/[\w.-]++".* in <module>'  # The launcher that pip writes for a command
)

#   File "app.py", line 9, in main
#     db.save(order)
PYTHON = TraceLayout(
    cues=('File "',),
    pattern=Pattern(
        r"(?m)^(?P<margin> *+(?P<bar>(?:\| )?) *+)"  # An exception group draws a bar in the margin.
        r'File "(?P<path>[^"\n]++)", line (?P<line>\d++), in (?P<name>.++)'
        r"(?!\nFailed example:)"  # doctest names its place in the same words.
        r"(?P<source>(?:\n(?P=margin)  .*+)*+)"
    ),
    template="{bar}{path}:{line} in {name}",
    library=_PYTHON_LIBRARY,
    plumbing=_PYTHON_PLUMBING,
    innermost_last=True,
)

#   File "app.py", line 9 in main
PYTHON_FAULTHANDLER = TraceLayout(
    cues=("most recent call first",),
    pattern=Pattern(r'(?m)^ ++File "(?P<path>[^"\n]++)", line (?P<line>\d++) in (?P<name>\S++)$'),
    template="{path}:{line} in {name}",
    library=_PYTHON_LIBRARY,
    plumbing=_PYTHON_PLUMBING,
)

_JVM_LIBRARY_PACKAGES = (
    r"javax?|jakarta|jdk|sun|kotlinx?|scala|groovy|akka|reactor|android|okhttp3"
    r"|com\.(?:sun|fasterxml|google|zaxxer|mysql)|io\.(?:netty|grpc|micrometer)|ch\.qos"
    r"|org\.(?:apache|springframework|hibernate|eclipse|codehaus|postgresql|h2|jboss|mockito)"
)

#   at java.base/java.util.List.get(List.java:42) ~[app.jar]
JVM = TraceLayout(
    cues=("\tat ", ".java:", ".kt:", ".scala:"),
    pattern=Pattern(
        r"(?m)^[ \t]*+at (?:[\w.@-]*+/){0,2}"  # The class loader and the module
        r"(?P<name>[\w$]++\.[^(\n]++)(?<! )"
        r"\((?P<place>[\w$-]++\.\w++(?::\d++)?|Native Method|Unknown Source|<generated>)\)"
        r"(?: ~?\[.*\])?$"  # The jar
    ),
    template="at {name}({place})",
    library=Pattern(rf"at (?:\S*/)?(?:{_JVM_LIBRARY_PACKAGES})\."),
    plumbing=Pattern(
        r"\b(?:junit|opentest4j|surefire|sbt|org\.(?:testng|assertj|hamcrest|gradle|scalatest))\."
        r"|\.reflect\.\w*(?:Method|Constructor)|<generated>"
    ),
)

_NODE_LIBRARY = Pattern(r"node_modules/|\(<anonymous>\)|\(native\)|\(index \d|[ (](?:node:|internal/)")
_NODE_PLUMBING = Pattern(
    r"[ (](?:node:)?internal/(?:main|modules|process|timers|test_runner|errors|validators|assert|per_context)"
    r"|node:(?:async_hooks|assert|diagnostics)|new Promise \("
    r"|node_modules/(?:jest-|@jest/|expect/|mocha/|@?vitest/|chai/)"
)

#   at run (/app/a.js:1:2)      or, from Vitest,      ❯ run a.js:1:2
NODE = TraceLayout(
    cues=("  at ", "\nat ", "❯ "),
    pattern=Pattern(
        r"(?m)^[ \t]*+(?P<lead>(?:at|❯) (?:"
        r"[^\n]+ \((?=[^(\n]*+$)"  # The function, up to the line's last parenthesis,
        r"|async "  # or this word alone,
        r"|\S++ (?=\S++$)"  # or the function as Vitest prints it.
        r")?)"
        r"(?:file://)?(?P<path>[^\s():]*+(?::(?!\d)[^\s():]*+)?)"  # It may hold a colon, as node:fs does.
        r"(?P<end>"
        r"(?:(?<![\d ])|(?<=[/.]\w+)):\d++:\d++\)?"  # :1:2, but not the end of a time of day
        r"|(?<=<anonymous>|native)\)?"  # at Array.map (<anonymous>)
        r"|(?<=\(index) \d++\)"  # at async Promise.all (index 0)
        r")(?P<after> \{|,)?$"
    ),
    template="{lead}{path}{end}",
    library=_NODE_LIBRARY,
    plumbing=_NODE_PLUMBING,
)

# In its TAP report, `node --test` prints frames with no "at":      Test.run (node:internal/test.js:1:2)
NODE_IN_TAP = TraceLayout(
    cues=("(node:internal/test_runner/",),
    pattern=Pattern(
        r"(?m)^ ++(?P<lead>(?:[\w$.<>\[\]]++ ){1,4}\(|(?:async )?(?=node:|file:|/))"
        r"(?:file://)?(?P<path>(?:node:)?[^\s():]++)"
        r"(?P<end>:\d++:\d++\)?|(?<=<anonymous>)\)|(?<=\(index) \d++\))$"
    ),
    template="{lead}{path}{end}",
    library=_NODE_LIBRARY,
    plumbing=_NODE_PLUMBING,
)

_GO_STANDARD_PACKAGES = (
    "bufio|bytes|context|crypto|database|encoding|fmt|html|internal|io|log|math|net|os|reflect|regexp"
    "|slices|sort|strconv|strings|sync|syscall|text|time"
)

#   example.org/shop/cart.(*Cart).Add(0x1)
#       /app/cart/cart.go:9 +0x1d
GO = TraceLayout(
    cues=(".go:",),
    pattern=Pattern(
        r"(?m)^[ \t]*+(?P<lead>(?:created by )?)"
        r"(?:[\w.~-]++/)*+(?P<name>(?:[^\s(]|\(\*)++)"  # The function, less the folders of its package
        r"(?:\((?:\.\.\.|(?P<arguments>[^()\n]*+))\)| in goroutine \d++)?\n"
        r"[ \t]++(?P<path>\S+?\.(?:go|s)):(?P<line>\d++)"
        r"(?: \+0x\w++)?(?: fp=.*+)?$"  # The offset and the registers
    ),
    template="{lead}{name} {path}:{line}",
    library=Pattern(
        r"/pkg/mod/|/vendor/"
        # A standard package, whose file also lies in the folder of that name
        rf"|^\s*+(?:created by )?(?P<package>{_GO_STANDARD_PACKAGES})[./].*+\n(?:.*/src/|\s++)(?P=package)/"
    ),
    plumbing=Pattern(r"^\s*+(?:created by )?(?:runtime[./]|testing\.|panic\()|_testmain\.go|/src/runtime/"),
)

#   3: app::run
#            at src/main.rs:9:5
RUST = TraceLayout(
    cues=("ack backtrace:", "at /rustc/"),
    pattern=Pattern(
        r"(?m)^ *+\d++: ++(?:0x\w++ - )?(?P<name>"
        r".+(?=::h[0-9a-f]{16}$)"  # Anything before a symbol's hash,
        r"|.++(?=\n ++at \S++$)"  # or above a place,
        r"|<.*>(?:::\S++)?|[\w\[\]]++::.++|_\w++|main|rust_begin_unwind|<unknown>"  # or a bare symbol.
        r")(?:::h\w++)?"
        r"(?:\n ++at(?P<space> )(?P<path>[^\s:]++)(?P<line>[:\d]++))?$"
    ),
    template="{name}{space}{path}{line}",
    library=Pattern(r"/\.cargo/(?:registry|git)/"),
    plumbing=Pattern(
        r"/rustc/|/rustlib/|sysdeps/|__libc_start"
        r"|(?:: +|- )(?:<?(?:std|core|alloc|test)(?:\[\w++\])?::.*|_.*|main|rust_begin_unwind|<unknown>)$"
    ),
)

#   from app.rb:9:in `run'      or, from RSpec,      # ./app.rb:9:in `run'
RUBY = TraceLayout(
    cues=(":in `", ":in '"),
    pattern=Pattern(
        r"(?m)^[ \t]*+(?P<lead>(?:from |# )?)(?P<path><internal:[^>\n]++>|[^\s:]++)"
        r"(?P<end>:\d++:in [`'][^'\n]*+')$"
    ),
    template="{lead}{path}{end}",
    library=Pattern(r"/gems/|/lib/ruby/|<internal:"),
    plumbing=Pattern(r"/gems/(?:rspec|minitest|bundler)|kernel_require"),
)

_BEFORE_FUNCTION = r"(?:0x\w++:? (?:in )?|#\d++ )"  # An address or a frame's number
_NATIVE_LIBRARY = Pattern(
    r"[ (]/(?:usr/)?(?:local/)?(?:lib|include)|/include/c\+\+/|sysdeps/|\(lib[\w+]++\.so"
    r"|libsanitizer/|compiler-rt|vg_replace|vgpreload"
    rf"|{_BEFORE_FUNCTION}(?:__interceptor_|__[almt]san|operator (?:new|delete))"
    rf"|{_BEFORE_FUNCTION}(?:void )?(?:std|__gnu_cxx)::"
    rf"|{_BEFORE_FUNCTION}(?:[mc]alloc|realloc|free|mem(?:cpy|set|move)|str(?:cpy|len|cat|dup)) \("
)
_NATIVE_PLUMBING = Pattern(
    rf"{_BEFORE_FUNCTION}(?:__libc_start\w*|_start|start_thread|_*clone3?|\(below main\)) "
)

#   #1 0x4f5a in run src/a.c:9:5
SANITIZER = TraceLayout(
    cues=("  #0 ",),
    pattern=Pattern(
        r"(?m)^ ++#\d++ (?:0x\w++ ++(?:in )?)?(?P<name>.*?)(?<= )(?:"
        r"(?P<path>[^\s():]++)(?P<line>:\d++(?::\d++)?)(?: \(\S+\+0x\w++\))?"  # A file and line,
        r"|(?P<module>\(\S+\+0x\w++\))"  # or only a binary and an offset: (libc.so.6+0x2724a)
        r")(?: \(BuildId: \w++\))?$"
    ),
    template="{name}{path}{line}{module}",
    library=_NATIVE_LIBRARY,
    plumbing=_NATIVE_PLUMBING,
)

#   ==71==    by 0x109196: run (a.c:9)
VALGRIND = TraceLayout(
    cues=("   at 0x",),
    pattern=Pattern(r"(?m)^(?:==\d++==)? ++(?P<lead>at|by) 0x[0-9A-F]++: (?P<name>.++)$"),
    template="{lead} {name}",
    library=_NATIVE_LIBRARY,
    plumbing=_NATIVE_PLUMBING,
)

LAYOUTS = (PYTHON, PYTHON_FAULTHANDLER, JVM, NODE, NODE_IN_TAP, GO, RUST, RUBY, SANITIZER, VALGRIND)
"""Where two match the same line, the earlier has it."""
