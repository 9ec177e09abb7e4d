"""Medians, and the rows of the table."""

import subprocess
import time
from statistics import median


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def side_by_side(rounds, *actions, between=lambda: None):
    """The median time of each action. They take turns, so a busy machine slows all alike."""
    times = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, own in zip(actions, times, strict=True):
            between()
            own.append(milliseconds(action))
    return [median(own[1:]) for own in times]


def process(box, *command, input=b""):
    def run():
        done = subprocess.run(command, input=input, cwd=box.project, env=box.env, capture_output=True)
        assert done.stdout or not done.returncode, done.stderr

    return run


def row(what, measured, against="", reference=None, unit="ms"):
    def figure(value):
        return f"{value:,.{1 if value < 20 else 0}f} {unit}"

    if reference is None:
        return f"| {what} | {figure(measured)} | {against} | |"
    return f"| {what} | {figure(measured)} | {against}: {figure(reference)} | {measured / reference:.2f} |"
