"""Times each command of two builds of maze, in turns, on a usual project and on one of ten times the size.

Usage: python3 benches/commands.py OLD_MAZE NEW_MAZE
"""

import os
import statistics
import sys
import tempfile

from overhead import Project

KEEPS = 10
ROUNDS = 5
COMMANDS = [
    *("status", "next", "history", "show 5", "category architecture", "graph", "insights", "sync", "viz"),
    *("compare 0 5", "verify", "finalize", "doctor", "strategy be-bold", "idea wider", "insight wider-pays"),
    *("try -m worse", "retry 1", "clean", "completions bash", "man"),
]


def after_a_night(maze: str, root: str, files: int, experiments: int) -> Project:
    wins = f"MAZE_ID % {experiments // KEEPS} == 0"
    project = Project(root, files, f"echo $(({wins} ? -1 : MAZE_ID)) > parts/p$MAZE_ID")
    project.seconds(maze, "run", "--workers", 4, "--experiments", experiments)
    return project


def seconds_of(project: Project, maze: str, command: str, turn: int) -> float:
    if command.startswith("try"):
        (project.folder / "parts/base").write_text(f"{100 + turn}\n")
    seconds = project.seconds(maze, *command.split())
    project.seconds("git", "checkout", "parts")
    return seconds


builds = [os.path.abspath(path) for path in sys.argv[1:3]]
for files, experiments in [(200, 100), (2000, 1000)]:
    print(f"{files:,} files and {experiments:,} experiments: old and new, in ms")
    with tempfile.TemporaryDirectory() as folder:
        sides = [(after_a_night(maze, folder, files, experiments), maze) for maze in builds]
        for command in COMMANDS:
            turns = [[seconds_of(*side, command, turn) for side in sides] for turn in range(ROUNDS)]
            old, new = (statistics.median(times) for times in zip(*turns, strict=True))
            print(f"  {command.split()[0]:<12}{old * 1000:7.0f}{new * 1000:7.0f}{new / old:7.2f}x", flush=True)
