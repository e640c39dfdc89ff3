"""The base class of the agents that can be run. A subclass says how to start one agent and how to read its events."""

import enum
import json
import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from skillkit.agents.all_agents import Agent
from skillkit.base import paths
from skillkit.base.errors import ErrorCode
from skillkit.base.programs import find_program
from skillkit.base.spool import Spool
from skillkit.base.tree import File, Tree
from skillkit.evaluate.agents.events import AgentFailedError, Event, Failed
from skillkit.evaluate.agents.scratch import Output, ScratchProject
from skillkit.evaluate.runs import (
    FatalRunError,
    NotOfferedError,
    RateLimitError,
    RunError,
    make_manual_skill_error,
    quote_safely,
    raise_if_out_of_quota,
)
from skillkit.skill.document import SKILL_MD, parse_document

_RATE_LIMITED = re.compile(r"(?i)\b(429|529)\b|rate.?limit|too many requests|resource.exhausted|overloaded")
_SIGNED_OUT = re.compile(
    r"(?i)^failed: (.*(http|status|code)\W+401\b|not logged in|.*(API key not valid|set an Auth method))"
)
_STACK_FRAME = re.compile(r"\s+at ")
_LAST_LINES = 6


class AgentAccess(enum.IntEnum):
    """What an agent may do in its scratch project. Each level includes those before it."""

    READ = enum.auto()
    EDIT = enum.auto()
    COMMANDS = enum.auto()


class Precedence(enum.Enum):
    """Which skill an agent offers if the user and the project each have one of the same name."""

    PROJECT = enum.auto()
    USER = enum.auto()
    EITHER = enum.auto()


@dataclass(frozen=True, slots=True)
class Confinement:
    """What the agent may do in a run, and what is hidden from it.

    The agent must not offer its model the skills named in `hidden_skills`, or the user's personal skills at the paths
    in `hidden_copies`. It should not read the `private_folders`. Only some agents can be told so, and only a sandbox
    stops their shell commands from reading there.
    """

    access: AgentAccess
    hidden_skills: Sequence[str] = ()
    hidden_copies: Sequence[Path] = ()
    private_folders: Sequence[Path] = ()


@dataclass(frozen=True, slots=True)
class Launch:
    """How to start an agent: its arguments, the settings files that its project needs, and environment variables."""

    arguments: Sequence[str]
    files: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def tree(self) -> Tree:
        return Tree({path: File.from_bytes(text.encode()) for path, text in self.files.items()})


class UserSkill(NamedTuple):
    """A skill in one of the agent's folders in the user's home."""

    folder: Path
    name: str
    description: str


class HeadlessAgent(ABC):
    """An agent's installed program."""

    agent: ClassVar[Agent]
    program_name: ClassVar[str]
    precedence: ClassVar[Precedence]
    settings_files: ClassVar[tuple[str, ...]]
    """The user's settings and instruction files, by their paths from `settings_folder`."""
    model_variables: ClassVar[str]
    """Matches the environment variables that decide which model answers."""
    project_settings: ClassVar[tuple[str, ...]]
    """The files and folders in a project that could give the agent more permissions, or make it start a program."""
    linux_sandbox_programs: ClassVar[tuple[str, ...] | None] = None
    """What its sandbox for shell commands needs on Linux. None if it has no sandbox."""
    has_only_a_shell: ClassVar[bool] = False
    """Whether it can edit files only if it may also run commands."""
    can_confine_checks: ClassVar[bool] = False
    """Whether `confine_command` puts a command in the agent's sandbox.

    On Windows, skillkit uses an agent's sandbox only if this is true.
    """

    def __init__(self) -> None:
        self.name = self.agent.name
        self.title = self.agent.title
        self.folders = self.agent.project_folders

    @abstractmethod
    def prepare(self, project: ScratchProject, confinement: Confinement) -> Launch:
        """Return how to start the agent in a project that is about to be created."""

    @abstractmethod
    def parse_line(self, line: Any) -> Iterator[Event]:
        """Yield the events in one line of the agent's JSON output."""

    def list_offered(self, project: ScratchProject, launch: Launch) -> Collection[str] | None:
        """Ask the agent which skills it would offer to its model.

        Returns None if the agent can't say, or if it reports its skills during each run instead.
        """
        return None

    def read_final_events(self, project: ScratchProject) -> Iterator[Event]:
        """Yield the events that the agent wrote to a file as it exited, rather than to its output."""
        yield from ()

    def escape_prompt(self, prompt: str, skills: Collection[str]) -> str:
        """Return the prompt, escaped so that the agent doesn't read it as a command.

        A command would load a skill without the model choosing it, and without an event.
        """
        return " " + prompt if prompt.startswith("/") else prompt

    def require_hideable(self, copies: Sequence[Path]) -> None:
        """Raise if one of the user's personal skills can't be hidden from the agent."""
        return

    def confine_command(self, project: ScratchProject, command: Sequence[str]) -> Sequence[str]:
        """Return a command line that runs `command` in the agent's sandbox, if the agent offers a way to do that."""
        return command

    @cached_property
    def program(self) -> Path:
        if found := find_program(self.program_name):
            return found
        raise self.make_not_installed_error()

    def make_not_installed_error(self) -> RunError:
        message = f"{self.title} is not installed: there is no `{self.program_name}` on PATH"
        return RunError(message, "install it, or name another agent with -a", code=ErrorCode.NOT_FOUND)

    @property
    def settings_folder(self) -> Path:
        """The agent's own folder of settings, such as `~/.claude`.

        It is the parent of the last of the agent's skills folders in the user's home.
        """
        return (paths.locate_home() / self.agent.list_folders(is_global=True)[-1]).parent

    @cached_property
    def identity(self) -> str:
        """A text for the cache's keys, which changes when the agent does.

        It covers the program, `settings_files`, `model_variables`, the settings that those variables point to, and the
        names and descriptions of personal skills.
        """
        if not find_program(self.program_name):
            return self.name  # Only a dry run goes on without the agent, and it finds nothing cached under this key.
        program = self.program.stat()  # This changes with every upgrade, and is much quicker than `--version`.
        variables = sorted(item for item in os.environ.items() if re.fullmatch(self.model_variables, item[0]))
        # A variable may name another settings file, or a folder of them.
        places = [self.settings_folder, *(Path(value) for _, value in variables if value)]
        files = [path for place in places for path in (place, *(place / name for name in self.settings_files))]
        settings = [path.read_bytes() for path in files if os.path.isfile(path)]
        skills = [(skill.name, skill.description) for skill in self._user_skills]
        return repr((self.name, program.st_size, program.st_mtime_ns, settings, variables, skills))

    @cached_property
    def why_no_sandbox(self) -> str | None:
        """Why the agent's shell commands can't be confined on this machine, or None if they can."""
        if self.linux_sandbox_programs is None:
            return "it has no sandbox"
        if sys.platform == "win32" and not self.can_confine_checks:
            return "its sandbox is not used on Windows"
        missing = [name for name in self.linux_sandbox_programs if sys.platform == "linux" and not find_program(name)]
        return f"its sandbox needs {', '.join(missing)} on PATH" if missing else None

    def is_sandboxed(self, confinement: Confinement) -> bool:
        """Return whether the agent may run commands, and has a sandbox for them that works on this machine.

        Codex uses its sandbox even if this is false.
        """
        return confinement.access is AgentAccess.COMMANDS and not self.why_no_sandbox

    def check_manual_skill(self, name: str) -> NotOfferedError | None:
        """Return the error for a skill that sets `disable-model-invocation`, or None if this agent ignores that key."""
        return make_manual_skill_error(name, self.title) if self.agent.hides_manual_skills else None

    def find_user_copies(self, name: str) -> list[UserSkill]:
        """Return the user's personal skills that have this name, in their frontmatter or as their folder's name."""
        return [skill for skill in self._user_skills if name in (skill.name, skill.folder.name)]

    @cached_property
    def _user_skills(self) -> list[UserSkill]:
        pattern = f"*/{SKILL_MD}" if self.agent.depth == 0 else f"**/*/{SKILL_MD}"
        skills = []
        for folder in (paths.locate_home() / name for name in self.agent.list_folders(is_global=True)):
            for file in sorted(folder.glob(pattern)):
                # Codex unpacks its built-in skills into a hidden folder here.
                if file.is_file() and not file.relative_to(folder).parts[0].startswith("."):
                    document = parse_document(Spool().from_path(str(file)))
                    skills.append(UserSkill(file.parent, document.name or file.parent.name, document.description or ""))
        return skills

    def start(self, project: ScratchProject, launch: Launch, prompt: str) -> AbstractContextManager[Output]:
        """Start a run, which is stopped when the block ends.

        The prompt goes in on stdin, where no option parser or Windows .cmd shim can take it for more than text.
        """
        return project.space.run([str(self.program), *launch.arguments], project, launch.variables, prompt)

    def ask_program(self, project: ScratchProject, launch: Launch, *arguments: str) -> str:
        """Run one of the program's other commands, which needs no model, and return all that it prints."""
        with project.space.run([str(self.program), *arguments], project, launch.variables, "") as output:
            return output.read_all()

    def read_events(self, project: ScratchProject, output: Output) -> Iterator[Event]:
        """Yield a run's events as they happen."""
        for line in output.read_lines():
            with suppress(ValueError, RecursionError):  # Agents print notices among their events.
                yield from self.parse_line(json.loads(line))
        if output.process.exit_code:
            said = [line for line in output.stderr.splitlines() if line.strip() and not _STACK_FRAME.match(line)]
            yield Failed(" ".join([f"exit code {output.process.exit_code}.", *said[-_LAST_LINES:]]))
        yield from self.read_final_events(project)

    @contextmanager
    def explain_failures(self) -> Iterator[None]:
        """Turn whatever goes wrong with the agent in the block into a `RunError` that says what to do."""
        try:
            yield
        except TimeoutError:
            hint = f"raise --timeout, or run `{self.program_name}` yourself to see that it is signed in and online"
            raise RunError(f"{self.title} timed out", hint) from None
        except OSError as error:
            raise RunError(f"{self.title} can't be run: {error}", f"check that {self.program} works") from None
        except AgentFailedError as error:
            message = f"{self.title} {quote_safely(str(error))}"
            raise_if_out_of_quota(str(error), message)
            if _RATE_LIMITED.search(str(error)):
                raise RateLimitError(message) from None
            kind = FatalRunError if _SIGNED_OUT.search(message.removeprefix(f"{self.title} ")) else RunError
            hint = f"run `{self.program_name}` yourself, to see that it is signed in and up to date"
            raise kind(message, hint) from None
