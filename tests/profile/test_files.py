import gzip
import json
import random
from pathlib import Path

import pytest

from ipusim.cli import main
from ipusim.profile import ProfileError, load

HERE = Path(__file__).parent


def test_a_saved_profile_comes_back_whole(profile, tmp_path):
    profile.save(tmp_path / "é.profile")
    assert load(tmp_path / "é.profile").recording == profile.recording


def test_a_file_of_version_1_opens():
    profile = load(HERE / "version_1.profile")
    assert [step.runs for step in profile.steps] == [3, 3, 3]
    assert sum(share.worker_cycles for share in profile.lines()) == profile.worker_cycles > 0
    assert "through_the_stack" in profile.recording.sources[0].text


def test_a_file_of_version_2_opens():
    profile = load(HERE / "version_2.profile")
    assert [(loop.path, loop.passes) for loop in profile.loops] == [("repeat 3", 3)]
    assert profile.functions(step="repeat 3/calls")[0].with_callees > 0


def rewritten(profile, path, change):
    profile.save(path)
    document = json.loads(gzip.decompress(path.read_bytes()))
    change(document)
    path.write_bytes(gzip.compress(json.dumps(document).encode()))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: document.update(version=3), "version 3 .* upgrade"),
        (lambda document: document.pop("format"), "damaged"),
        (lambda document: document["recording"].update(steps=[{"name": 3}]), "damaged"),
        (lambda document: document["recording"].update(instructions=[]), "damaged"),
    ],
)
def test_newer_and_malformed_files_are_refused(profile, tmp_path, change, message):
    with pytest.raises(ProfileError, match=message):
        load(rewritten(profile, tmp_path / "changed.profile", change))


def test_damage_anywhere_is_noticed(profile, tmp_path):
    path, rng = tmp_path / "damaged.profile", random.Random(0)
    profile.save(path)
    data = path.read_bytes()
    for position in rng.sample(range(10, len(data) - 9), 30):
        for damaged in (
            data[:position],
            data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(ProfileError, match="damaged"):
                load(path)


def test_the_perfetto_trace_has_every_step_and_thread(profile, tmp_path):
    profile.save_trace(tmp_path / "trace.json")
    events = [
        each for each in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if each["ph"] == "X"
    ]
    assert sum(each["dur"] for each in events if each["pid"] == 0) == profile.cycles
    assert sum(each["dur"] for each in events if each["pid"]) == profile.worker_cycles


def test_the_command_profiles_shows_and_compares(tmp_path, capsys):
    for vertex in ("Doubles", "Scale"):
        words = [
            HERE / "vertices.cpp",
            "-v",
            vertex,
            "in=zeros:60",
            "out=zeros:60",
            "--save",
            tmp_path / vertex,
        ]
        assert main(["profile", *map(str, words)]) == 0
    first = capsys.readouterr().out
    assert main(["profile", str(tmp_path / "Scale"), "--html", str(tmp_path / "page.html")]) == 0
    assert first.endswith(capsys.readouterr().out)
    assert (tmp_path / "page.html").read_text().startswith("<!DOCTYPE html>")
    assert main(["profile", str(tmp_path / "Doubles"), str(tmp_path / "Scale")]) == 0
    before, after = (load(tmp_path / name).cycles for name in ("Doubles", "Scale"))
    assert f"{after / before - 1:+.1%}  total" in capsys.readouterr().out
    (tmp_path / "bad.profile").write_text("nothing")
    assert main(["profile", str(tmp_path / "bad.profile")]) == 1
    assert "damaged" in capsys.readouterr().err
