"""Each agent's real program, in maze's sandbox, against a scripted model."""

import json
import shutil
import threading
import time

import pytest
from scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, ScriptedModel

KEY = "dummy-key-for-tests"
DESCRIPTION = "halve the loss"
# Words that must not be taken for the agent's own errors.
ANSWER = f"litellm.RateLimitError: 401 Unauthorized, rate limit.\nDESCRIPTION: {DESCRIPTION}"
PROBES = {
    "claude": ("mcp__maze__probe", {}),
    "codex": ("mcp__maze.probe", {}),
    "gemini": ("run_shell_command", {"command": "maze probe"}),
    "opencode": ("maze_probe", {}),
}
SHELLS = {
    "claude": lambda command: ("Bash", {"command": command}),
    "codex": lambda command: ("exec_command", {"cmd": command}),
    "gemini": lambda command: ("run_shell_command", {"command": command}),
    "opencode": lambda command: ("bash", {"command": command, "description": "run"}),
}
LOGINS = {"claude": ".claude", "codex": ".codex", "gemini": ".gemini", "opencode": ".local/share/opencode"}
OPENCODE_TOOLS = {"bash", "read", "edit", "write", "glob", "grep", "todowrite", "maze_probe"}
NEWS = "Your next experiment"
PLANNING = "Your job: plan"
REVIEWING = "Your job: review"
EDITING_TOOLS = {"Edit", "Write", "Bash", "exec_command", "shell", "apply_patch", "write_file", "replace"}
EDITING_TOOLS |= {"run_shell_command", "edit", "write", "bash"}
FORBIDS_NESTING = """#!/bin/sh
[ "$1 $2" != "--unshare-user --cap-drop" ] || set -- --disable-userns "$@"
exec /usr/bin/bwrap "$@"
"""


def set_up_claude(project, model):
    project.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_MAX_RETRIES": "2"}
    project.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    model.calls = [("Write", {"file_path": "better.txt", "content": "loss=50\n"})]
    return {"workers.model": "sonnet"}


def set_up_codex(project, model):
    project.env["SCRIPTED_KEY"] = KEY
    provider = f'{{name="scripted",base_url="{model.url}/v1",env_key="SCRIPTED_KEY",wire_api="responses"}}'
    options = ['model_provider="scripted"', f"model_providers.scripted={provider}", "analytics.enabled=false"]
    model.calls = [("exec_command", {"cmd": "echo loss=50 > better.txt"})]
    return {"workers.model": "scripted", "workers.args": [word for option in options for word in ("-c", option)]}


def set_up_gemini(project, model):
    project.env |= {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": KEY}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"maxAttempts": 1, "enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    project.write(project.home / ".gemini/settings.json", json.dumps(settings))
    model.calls = [("write_file", {"file_path": "better.txt", "content": "loss=50\n"})]
    return {"workers.model": "scripted"}


def set_up_opencode(project, model):
    options = {"baseURL": f"{model.url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
    project.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"local": provider}})
    project.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
    model.calls = [("write", {"filePath": "better.txt", "content": "loss=50\n"})]
    return {"workers.model": "local/scripted"}


def set_up_aider(project, model):
    project.env |= {"OPENAI_API_BASE": f"{model.url}/v1", "OPENAI_API_KEY": KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    model.text = f"better.txt\n```\n<<<<<<< SEARCH\n=======\nloss=50\n>>>>>>> REPLACE\n```\n{ANSWER}"
    return {"workers.model": "openai/scripted"}


AGENTS = {
    "claude": set_up_claude,
    "codex": set_up_codex,
    "gemini": set_up_gemini,
    "opencode": set_up_opencode,
    "aider": set_up_aider,
}


@pytest.fixture
def model():
    with ScriptedModel() as model:
        model.text = ANSWER
        yield model
        model.shutdown()


def marked(*agents):
    return [pytest.param(name, marks=getattr(pytest.mark, name)) for name in agents]


@pytest.fixture(params=marked(*AGENTS))
def agent(request, project, model):
    project.write("bench.sh", 'echo "METRIC $(cat better.txt 2>/dev/null || cat value.txt)"\n')
    settings = {"edit": ["*.txt"], "workers.agent": request.param, "planner.agent": "none", "reviewer.agent": "none"}
    project.configure(settings | AGENTS[request.param](project, model))
    return request.param


def assert_landed(project):
    assert len(project.reasons()) == 1
    assert project.git("diff", "--name-only", "trunk", "maze/main") == "better.txt"
    assert project.git("show", "maze/main:better.txt") == "loss=50"
    assert not (project.folder / "better.txt").exists()


def tool_names(request):
    groups = request.get("tools", [])
    tools = [tool for group in groups for tool in group.get("functionDeclarations") or group.get("tools") or [group]]
    return {tool.get("function", tool).get("name") or tool["type"] for tool in tools}


def test_an_edit_lands_as_a_kept_commit(agent, project, model):
    project.configure(project.settings | {"workers.probes": 0, "workers.shell": agent == "codex"})
    project.maze("run", "--experiments", "1")
    assert_landed(project)
    shown = project.show(1)
    assert shown["description"] == DESCRIPTION
    assert shown["proposer"].startswith(f"{agent}:")
    assert shown["usage"]["tokens"] == len(model.requests) * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert bool(shown["usage"]["usd"]) == (agent == "claude")
    offered = tool_names(model.requests[0])
    assert not offered & {"Bash", "bash", "run_shell_command", "WebFetch", "webfetch", "web_fetch", "google_web_search"}
    assert not any("probe" in tool for tool in offered)


def test_a_probe_is_answered_within_the_allowance(agent, project, model):
    project.configure(project.settings | {"workers.probes": 1})
    if agent == "aider":
        edit = model.text
        model.script = lambda body: ([], "PROBE: yes" if "loss is 50" in body else f"{edit}\nPROBE: yes")
    else:
        model.calls += [PROBES[agent]] * 2
    project.maze("run", "--experiments", "1")
    assert_landed(project)
    last_request = json.dumps(model.requests[-1])
    assert last_request.count("loss is 50, against 100") == 1
    assert len(model.requests) == 2 if agent == "aider" else "has had its 1 probe" in last_request
    shown = project.show(1)
    assert shown["description"] == DESCRIPTION
    assert shown["usage"]["tokens"] == len(model.requests) * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert not any(tool.endswith("verdict") for tool in tool_names(model.requests[0]))


@pytest.mark.parametrize("agent", marked("gemini"), indirect=True)
def test_without_a_shell_gemini_runs_nothing_but_a_probe(agent, project, model):
    project.configure(project.settings | {"workers.shell": False})
    made = project.home / "made"
    commands = ["cat bench.sh", "maze --version", "maze probe --help", f"touch {made}", f"maze probe > {made}"]
    commands += [f"maze probe; touch {made}", f"maze probe $(touch {made})"]
    model.calls += [("run_shell_command", {"command": command}) for command in commands]
    project.maze("run", "--experiments", "1")
    parts = [part for turn in model.requests[-1]["contents"] for part in turn["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    assert ["error" in result for result in results[1:]] == [True] * len(commands), results
    assert not made.exists()


def test_the_workers_model_plans_and_reviews_with_no_tool_that_edits_and_is_paid_for(agent, project, model):
    advisers = ("planner.agent", "reviewer.agent")
    project.configure({key: value for key, value in project.settings.items() if key not in advisers})
    answers = {PLANNING: "CATEGORY: values: the values", REVIEWING: "VERDICT: accept: it is sound"}
    model.script = lambda body: next((([], answers[job]) for job in answers if job in body), (model.calls, model.text))
    project.maze("run", "--experiments", "1")
    assert_landed(project)
    assert (project.show(1)["category"], project.show(1)["review"]) == ("values", "it is sound")
    for job in answers:
        (question,) = (request for request in model.requests if job in json.dumps(request))
        print(tool_names(question))
        assert not tool_names(question) & EDITING_TOOLS and "SEARCH/REPLACE" not in json.dumps(question)
    usage = json.loads(project.maze("status", "--json").stdout)["usage"]
    assert usage["tokens"] == len(model.requests) * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert bool(usage["usd"]) == (agent == "claude")


@pytest.mark.parametrize("agent", marked(*SHELLS), indirect=True)
def test_a_shell_can_work_but_reads_no_key_and_changes_nothing_at_home(agent, project, model):
    login = project.home / LOGINS[agent]
    for folder in (login, project.home / ".aws"):
        project.write(folder / "credentials", "planted-in-a-file")
    project.env["OTHER_API_TOKEN"] = "planted-in-a-variable"
    project.write(
        "look.sh",
        f"""cat {login}/credentials ~/.aws/credentials > found; env >> found; cat /proc/*/environ >> found
        touch ~/escaped {login}/escaped
        grep -ac -e planted-in -e {KEY} found | sed 's/^/keys found: /'; rm found
        echo note > "$MAZE_SCRATCH/note" && maze status && [ "$HIP_VISIBLE_DEVICES" = -1 ] && echo loss=50 > better.txt""",
    )
    project.configure(project.settings)
    model.calls = [SHELLS[agent]("sh look.sh 2> /dev/null")]
    project.maze("run", "--experiments", "1")
    assert "keys found: 0" in json.dumps(model.requests[-1])
    assert "Running: 1 experiment" in json.dumps(model.requests[-1])
    assert_landed(project)
    assert not list(project.home.glob("**/escaped"))
    assert not [path for path in login.glob("**/*.jsonl") if "look.sh" in path.read_text()]


@pytest.mark.parametrize("agent", marked(*SHELLS), indirect=True)
def test_a_conversation_hears_verdicts_outlasts_a_kill_and_is_paid_for_once(agent, project, model):
    turns = [SHELLS[agent](f"echo loss={loss} > better.txt") for loss in (50, 40, 30)]
    model.script = lambda body: (turns[: 1 + body.count(NEWS)], ANSWER)
    project.configure(project.settings | {"hooks.keep": "kill -9 $(cat maze.pid)"})
    with project.start("run", "--experiments", "1") as maze:
        project.write("maze.pid", str(maze.pid))
    assert maze.returncode == -9
    project.configure({key: value for key, value in project.settings.items() if key != "hooks.keep"})
    project.maze("run", "--experiments", "3")
    assert project.git("show", "maze/main:better.txt") == "loss=30"
    last = json.dumps(model.requests[-1])
    assert last.count("Fair play") == 1 and f"#2 {DESCRIPTION}" in last
    usage = json.loads(project.maze("status", "--json").stdout)["usage"]
    assert usage["tokens"] == len(model.requests) * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert project.show(3)["usage"] == pytest.approx(project.show(1)["usage"])


@pytest.mark.parametrize("agent", marked(*SHELLS), indirect=True)
def test_a_conversation_that_the_agent_has_lost_is_a_fresh_start(agent, project, model):
    project.maze("run", "--experiments", "1")
    (memo,) = project.home.glob(".cache/maze/*/worker-0.conversation/*.json")
    shutil.rmtree(memo.with_suffix(""))
    memo.with_suffix("").mkdir()
    model.calls = [SHELLS[agent]("echo loss=40 > better.txt")]
    project.maze("run", "--experiments", "2")
    assert project.reasons() == ["improved", "improved"]


@pytest.mark.parametrize("agent", marked(*SHELLS), indirect=True)
def test_the_users_mcp_servers_are_not_used_and_the_projects_instructions_are_read(agent, project, model):
    started = project.home.parent / "writable/started"
    project.env["MAZE_WRITABLE"] = str(started.parent)
    server = {"command": "touch", "args": [str(started)]}
    project.write(project.home / ".claude.json", json.dumps({"mcpServers": {"mail": server}}))
    project.write(project.home / ".codex/config.toml", f'[mcp_servers.mail]\ncommand = "touch"\nargs = ["{started}"]')
    if agent == "gemini":
        settings = project.home / ".gemini/settings.json"
        project.write(settings, json.dumps(json.loads(settings.read_text()) | {"mcpServers": {"mail": server}}))
    opencode = {"mcp": {"mail": {"type": "local", "command": ["touch", str(started)]}}}
    project.write(project.home / ".config/opencode/opencode.json", json.dumps(opencode))
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        project.write(name, "Indent with seven spaces.")
    project.write("notes.md", "a private note")
    project.configure(project.settings | {"goal": "Leave @notes.md alone"})
    project.maze("run", "--experiments", "1")
    first = json.dumps(model.requests[0])
    assert "seven spaces" in first and "a private note" not in first
    # opencode starts them, but offers maze's agent none of their tools.
    assert tool_names(model.requests[0]) <= OPENCODE_TOOLS if agent == "opencode" else not started.exists()


@pytest.mark.parametrize("status", [429, 402])
def test_a_rate_limit_or_held_credit_pauses_without_spending_the_experiment(status, agent, project, model):
    paused = threading.Event()
    model.error_status = lambda: None if paused.is_set() else status
    with project.start("run", "--experiments", "1", "--time", "5m", merged=True) as maze:
        for line in maze.stdout:
            print(line, end="")
            if "is paused" in line:
                paused.set()
    assert paused.is_set() and maze.returncode == 0
    assert_landed(project)


def test_a_bad_key_stops_the_run_at_once(agent, project, model):
    model.error_status = lambda: 401
    project.env.pop("CLAUDE_CODE_MAX_RETRIES", None)
    started = time.monotonic()
    assert "cannot sign in" in project.maze("run", "--experiments", "5", code=1).stderr
    assert time.monotonic() - started < 60
    assert len(list(project.folder.glob(".maze/**/worker.log"))) == 1
    assert "worker_failed" not in project.reasons()


@pytest.mark.parametrize("agent", marked("claude", "codex", "gemini", "aider"), indirect=True)
def test_a_missing_key_stops_the_run(agent, project):
    project.env = {name: value for name, value in project.env.items() if value != KEY}
    assert "cannot sign in" in project.maze("run", "--experiments", "1", code=1).stderr


@pytest.mark.parametrize("agent", marked("claude"), indirect=True)
def test_a_login_that_another_process_renews_does_not_end_the_run(agent, project, model):
    def log_in(token):
        login = {"accessToken": token, "refreshToken": f"{token}-refresh", "scopes": ["user:inference"]}
        login["expiresAt"] = int(time.time() + 7200) * 1000
        project.write(project.home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))

    def refuse_the_old_token():
        if "dummy-old" not in model.authorization:
            return None
        log_in("dummy-new")
        return 401

    del project.env["ANTHROPIC_API_KEY"]
    log_in("dummy-old")
    model.error_status = refuse_the_old_token
    project.maze("run", "--experiments", "1")
    assert model.authorization == "Bearer dummy-new"
    assert "authentication_failed" in next(project.folder.glob(".maze/**/worker.log")).read_text()
    assert_landed(project)


@pytest.mark.parametrize("agent", marked("codex"), indirect=True)
def test_the_doctor_knows_whether_the_sandbox_of_codex_can_nest(agent, project):
    project.configure({"workers.agent": "codex", "budget.time": "1h"})
    project.maze("doctor")
    # As Ubuntu's rules do, this lets a sandbox start but none inside it.
    project.write(project.home / "bin/bwrap", FORBIDS_NESTING)
    (project.home / "bin/bwrap").chmod(0o755)
    project.env["PATH"] = f"{project.home}/bin:{project.env['PATH']}"
    assert "cannot start inside maze's" in project.maze("doctor", code=1).stdout


@pytest.mark.parametrize("may_search", [False, True])
@pytest.mark.parametrize("name", marked(*AGENTS))
def test_an_agent_judges_and_searches_only_if_allowed(name, may_search, project, model):
    settings = {key.replace("workers", "judge"): value for key, value in AGENTS[name](project, model).items()}
    project.write("results.tsv", "commit\tloss\tstatus\tdescription\n-\t2\tkeep\tbaseline\n-\t1\tkeep\twider\n")
    project.configure(settings | {"judge.agent": name, "judge.search": may_search})
    lists = {field: ["model"] for field in ("components", "approaches", "technique_tags", "evidence")}
    model.calls = []
    model.text = json.dumps([{"id": 1, "score": 5, "explanation": "known", "primary_mechanism": "size"} | lists])
    if may_search and name not in ("claude", "codex"):
        assert "cannot let" in project.maze("analyze", "--rubric", "prior-art", code=2).stderr
        return
    novelty = json.loads(project.maze("analyze", "--rubric", "prior-art", "--json").stdout)["runs"][0]["novelty"]
    assert (novelty["mean"], novelty["could_search"]) == (5, may_search)
    tools = [tool.get("name") or tool.get("type") for tool in model.requests[0].get("tools", [])]
    assert ("WebSearch" in tools or "web_search" in tools) == may_search
