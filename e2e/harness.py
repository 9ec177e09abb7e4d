"""Starts the real `agent-server` with a scratch home and no keys, and talks to it over pipes."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

BIN = Path(sys.executable).parent
PROGRAM = str(BIN / "agent-server")
SCRIPTS = Path(__file__).parent / "scripts"
BYPASS = ("--permission-mode", "bypassPermissions")
PATIENCE_SECONDS = 60


class Sandbox:
    """A home and a project folder, which several processes may use one after another."""

    def __init__(self, root):
        self.home, self.project = root.resolve() / "home", root.resolve() / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.sessions = self.home / ".local/state/agent-server/sessions"
        self.env = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
        }
        self._started = []

    def write(self, name, text):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def configure(self, toml):
        path = self.home / ".config/agent-server/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(toml if isinstance(toml, bytes) else toml.encode())

    def saved_outputs(self):
        return sorted(self.sessions.glob("*/out/*"))

    def run(self, *arguments, input=b"", env=None):
        """One whole run of the program. Its output comes back as text."""
        data = input if isinstance(input, bytes) else input.encode()
        done = subprocess.run(
            [PROGRAM, *arguments],
            input=data,
            cwd=self.project,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def pipe(self, script, *arguments, env=None):
        """Pipes a script (a name in scripts/, or bytes) through the server, and gives every frame."""
        data = script if isinstance(script, bytes) else (SCRIPTS / f"{script}.ndjson").read_bytes()
        done = self.run("--stdio", *arguments, input=data, env=env)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]]

    def spawn(self, *arguments, env=None, kind=None):
        process = (kind or Process)([PROGRAM, *arguments], self.project, self.env | (env or {}))
        self._started.append(process)
        return process

    def serve(self, *arguments, env=None):
        return self.spawn("--stdio", *arguments, env=env, kind=Server)

    def close(self):
        for process in self._started:
            process.close()


class Process:
    """A running process that speaks line-delimited JSON."""

    def __init__(self, command, cwd, env):
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.frames = []
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout:
            for line in self.process.stdout:
                self._lines.put(line)
        self._lines.put(None)

    def send(self, frame):
        self.process.stdin.write(frame if isinstance(frame, bytes) else json.dumps(frame).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, wanted):
        while line := self._lines.get(timeout=PATIENCE_SECONDS):
            self.frames.append(frame := json.loads(line))
            if wanted(frame):
                return frame
        raise EOFError("the process closed its output")

    def close(self):
        """Ends its input, and gives its exit code."""
        try:
            self.process.stdin.close()
            return self.process.wait(10)
        except (subprocess.TimeoutExpired, BrokenPipeError):
            return self.kill()

    def kill(self):
        self.process.kill()
        return self.process.wait()


class Server(Process):
    """The native dialect."""

    def __init__(self, command, cwd, env):
        super().__init__(command, cwd, env)
        self.init = self.until(lambda frame: True)
        self.session_id = self.init["session_id"]
        self._requests = 0

    def start_request(self, subtype, **fields):
        self._requests += 1
        self.send(request(str(self._requests), subtype, **fields))
        return str(self._requests)

    def response(self, request_id):
        frame = self.until(
            lambda f: f["type"] == "control_response" and f["response"]["request_id"] == request_id
        )
        if frame["response"]["subtype"] == "error":
            raise RuntimeError(frame["response"]["error"])
        return frame["response"]["response"]

    def control(self, subtype, **fields):
        return self.response(self.start_request(subtype, **fields))

    def tool(self, name, /, **arguments):
        return self.control("call_tool", name=name, input=arguments)

    def bash(self, command, **options):
        return self.tool("Bash", command=command, **options)

    def compress(self, command, stdout, exit_code=0):
        return self.control("eco_compress", command=command, stdout=stdout, exit_code=exit_code)

    def prompt(self, content):
        self.send(user(content))
        return self.result()

    def result(self):
        return self.until(lambda frame: frame["type"] == "result")

    def question(self):
        return self.until(lambda frame: frame["type"] == "control_request")

    def answer(self, question, **response):
        reply = {"subtype": "success", "request_id": question["request_id"], "response": response}
        self.send({"type": "control_response", "response": reply})


def user(content):
    return {"type": "user", "message": {"role": "user", "content": content}}


def request(request_id, subtype, **fields):
    return {"type": "control_request", "request_id": request_id, "request": {"subtype": subtype, **fields}}


def of_type(frames, kind):
    return [frame for frame in frames if frame["type"] == kind]


def responses(frames):
    return {
        frame["response"]["request_id"]: frame["response"] for frame in of_type(frames, "control_response")
    }


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)
    return value


def pid_in(path):
    """Waits for a command to write its process id to `path`."""
    return int(wait_for(lambda: path.exists() and path.read_text().strip()))


def peak_megabytes(process):
    """Only Linux keeps the peak. Elsewhere it is the size now."""
    if sys.platform == "linux":
        return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) >> 10


def is_running(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")
