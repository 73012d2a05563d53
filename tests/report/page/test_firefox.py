"""The main paths in Firefox, through WebDriver BiDi: Playwright cannot drive a stock build."""

import json
import re
import shutil
import subprocess
from itertools import count

import pytest

from langgraph_jury import summarize
from tests.report.page.reading import NAMED
from tests.stats.rows import row, write_run
from tests.trajectories import trajectory


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids, self.events = socket, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded", "browsingContext.downloadEnd"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def receive(self):
        message = json.loads(self.socket.recv(timeout=120))
        assert message["type"] != "error", message
        if message["type"] == "event":
            self.events.append(message)
        return message

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while "result" not in (message := self.receive()):
            pass
        return message["result"]

    def open(self, url):
        for each in ("about:blank", url):
            self.send("browsingContext.navigate", context=self.tab, url=each, wait="complete")

    def run(self, script):
        options = {"target": {"context": self.tab}, "awaitPromise": False}
        return self.send("script.evaluate", expression=script, **options)["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll('{selector}')].map(x => x.innerText) + ''")

    def press(self, keys):
        actions = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self.send("input.performActions", context=self.tab, actions=[keyboard])


@pytest.fixture
def firefox(tmp_path):
    client = pytest.importorskip("websockets.sync.client")
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on the PATH")
    preferences = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(x for line in process.stderr for x in re.findall(r"ws://\S+", line))
            with client.connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_firefox_searches_shows_labels_and_downloads(firefox, tmp_path):
    a, b = (trajectory("book", answer="| Café |\n|---|\n| **Open** |", day=day) for day in (14, 17))
    rows = [row(0, "b", response_a=a, response_b=b, **NAMED), row(1, "a", **NAMED)]
    run = write_run(tmp_path / "run", rows)
    summarize(run, page=run)
    url = (run / "report.html").as_uri()
    firefox.open(f"{url}#pairs?search=cafe")
    assert firefox.texts("#list .chip") == "new won"
    firefox.run("document.querySelector('#list a').click()")
    assert (firefox.texts("#row mark"), firefox.texts("#row td b")) == ("4,7,Café", "Open")
    firefox.open(f"{url}#label")
    firefox.press("t 1u")
    firefox.open(f"{url}#label")
    assert firefox.texts("#progress") == "1 of 2 labelled"
    firefox.press("d")
    while not firefox.events:
        firefox.receive()
    assert [event["method"] for event in firefox.events] == ["browsingContext.downloadEnd"]
    assert summarize(run, labels=list(tmp_path.glob("labels-*.csv")))["ties"] == 1
