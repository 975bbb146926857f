"""An editor, as far as `ipusim dap` can tell. It checks every message against the protocol's schema."""

import functools
import importlib.util
import itertools
import json
import queue
import subprocess
import sys
import threading
from pathlib import Path

import jsonschema

PATIENCE = 120


@functools.cache
def definitions():
    package = Path(importlib.util.find_spec("debugpy").origin).parent
    return json.loads(next(package.rglob("debugProtocol.json")).read_bytes())["definitions"]


def check(message):
    name = message.get("command") or message["event"]
    kind = f"{name[0].upper()}{name[1:]}{message['type'].title()}"
    kind = "ErrorResponse" if message.get("success") is False else kind
    jsonschema.Draft4Validator({"definitions": definitions(), "$ref": f"#/definitions/{kind}"}).validate(
        message
    )


class Refused(Exception):
    pass


class Editor:
    def __init__(self, cwd, command=(sys.executable, "-m", "ipusim", "dap"), env=None):
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.events, self.output = [], ""
        self._inbox, self._numbers, self._heard = queue.SimpleQueue(), itertools.count(1), itertools.count(1)
        threading.Thread(target=self._listen, daemon=True).start()
        self.capabilities = self.ask("initialize", adapterID="ipusim")
        self.event("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0

    def _listen(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                stream.readline()
                self._inbox.put(json.loads(stream.read(int(header.removeprefix(b"Content-Length: ")))))

    def _next(self):
        message = self._inbox.get(timeout=PATIENCE)
        check(message)
        assert message["seq"] == next(self._heard)
        if message.get("event") == "output":
            self.output += message["body"]["output"]
        elif message["type"] == "event":
            self.events.append(message)
        return message

    def ask(self, command, /, **arguments):
        request = {"seq": next(self._numbers), "type": "request", "command": command, "arguments": arguments}
        data = json.dumps(request, ensure_ascii=False).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
        self.process.stdin.flush()
        while (message := self._next())["type"] != "response":
            pass
        assert (message["request_seq"], message["command"]) == (request["seq"], command)
        if not message["success"]:
            raise Refused(message["message"])
        return message["body"]

    def event(self, name):
        while not (found := [each for each in self.events if each["event"] == name]):
            assert all(each["event"] != "terminated" for each in self.events), self.output
            self._next()
        self.events.remove(found[0])
        return found[0]["body"]

    def break_at(self, path, *points):
        wanted = [each if isinstance(each, dict) else {"line": each} for each in points]
        return self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=wanted)["breakpoints"]

    def go(self, command="configurationDone", **arguments):
        """To the next stop, whose thread and top frame are then the present ones."""
        self.ask(command, **({} if command == "configurationDone" else {"threadId": self.thread} | arguments))
        stop = self.event("stopped")
        self.thread = stop["threadId"]
        self.frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        self.line = self.frames[0]["line"]
        return stop

    def evaluate(self, expression, frame=0):
        return self.ask("evaluate", expression=expression, frameId=self.frames[frame]["id"])["result"]

    def parts(self, row, **page):
        rows = self.ask("variables", variablesReference=row["variablesReference"], **page)["variables"]
        return {each["name"]: each for each in rows}

    def scope(self, name, frame=0):
        scopes = self.ask("scopes", frameId=self.frames[frame]["id"])["scopes"]
        return self.parts(next(each for each in scopes if each["name"] == name))

    def run_to_end(self):
        self.ask("continue", threadId=self.thread)
        return self.event("exited")["exitCode"]
