"""`sfd serve` as a real process, called over loopback and seen through a real browser."""

import json
import re
import socket
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
import soundfile
from playwright.sync_api import expect

from sfd_pipeline.store.record import Record

ROOT = Path(__file__).parents[2]
TOKEN = "a secret for this test"
HEAD = "POST /diagnose?name=cut.wav HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
# As in the light install, where these cannot be imported.
LIGHT = (
    "-c",
    "import sys; absent = ['dagster', 'matplotlib', 'mlflow', 'psutil', 'sklearn'];"
    "sys.modules.update(dict.fromkeys(absent));"
    "from sfd_pipeline.cli import main; sys.exit(main())",
)


class Service(requests.Session):
    def __init__(self, rig, process):
        super().__init__()
        self.rig, self.process, self.trust_env = rig, process, False
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.url = json.loads(line)["url"]

    def request(self, method, url, **options):
        return super().request(method, self.url + url, timeout=120, **options)

    def send_file(self, path, headers=None, **about):
        about = {"name": path.name} | about
        return self.post("/diagnose", data=path.read_bytes(), params=about, headers=headers)

    def history(self, text=""):
        return self.rig.sfd("history", text, "--json").rows


@contextmanager
def serving(rig, *arguments, **options):
    process = rig.start("serve", *arguments, "--port", 0, "--json", **options)
    try:
        yield Service(rig, process)
    finally:
        process.kill()
        assert "Traceback" not in process.communicate()[1]


@pytest.fixture(scope="module")
def service(trained, tmp_path_factory):
    rig = trained.copy(tmp_path_factory.mktemp("service"))
    Record(rig.store.path).path.unlink()  # other tests have added to it
    rig.materialize("diagnoses")
    with serving(rig) as running:
        yield running


@pytest.fixture(scope="module")
def good(trained):
    return min(trained.folder.glob("normal/*"))


@pytest.fixture(scope="module")
def bad(trained):
    return min(trained.folder.glob("broken_tooth/*"))


def test_a_file_goes_from_upload_to_evidence(service, page, good, bad):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(service.url)
    expect(page.locator("h1")).to_have_text("Ready")  # the data set's own verdicts are no units
    service.send_file(good, unit="GB-1")
    expect(page.locator("h1")).to_have_text("Release")

    serial = "<b>GB</b> 2&#"
    page.get_by_label("Serial", exact=True).fill(serial)
    page.get_by_label("Speed").fill("fast")
    page.set_input_files("[type=file]", bad)
    expect(page.locator("#refused")).to_contain_text("not judged. rpm")
    page.get_by_label("Speed").fill("")
    page.set_input_files("[type=file]", bad)
    expect(page.locator(".verdict")).to_contain_text(f"{serial} Hold broken_tooth")
    expect(page.locator("dd")).to_have_text(["2", "1", "1", "0", "50.0 %"])

    dropped = (
        "() => { const d = new DataTransfer(); d.items.add(new File(['x'], 'a.wav')); return d }"
    )
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(dropped)})
    expect(page.locator(".verdict")).to_contain_text("a.wav Measure again")

    page.get_by_role("searchbox").fill("gb</B>2")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="Evidence").click()
    expect(page.locator("main")).to_contain_text("broken_tooth")
    expect(page.locator("figure svg").first).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="Trend").click()
    expect(page.locator("h1")).to_contain_text(serial)
    expect(page.locator(".plot svg").first).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="report").click()
    expect(page.locator("body")).to_contain_text(service.rig.summary["model_id"])
    assert not errors


def banner(service):
    return re.search("<h1>(.*)</h1>", service.get("/live").text)[1]


def test_a_release_ends_with_the_next_post_however_that_fails(service, good, wait_for):
    def unwritable():
        (arriving := service.rig.store.path / "service/recordings/arriving").rmdir()
        arriving.touch()
        answer = service.send_file(good, unit="Next")
        arriving.unlink()
        return answer

    failures = {
        422: lambda: service.send_file(good, unit="Next", rpm="fast"),
        415: lambda: service.post("/diagnose?name=a.wav&unit=Next", files={"file": b"x"}),
        404: lambda: service.post("/diagnoze?name=a.wav&unit=Next"),
        403: lambda: service.send_file(good, {"Host": "other.example"}, unit="Next"),
        503: unwritable,
    }
    for status, fail in failures.items():
        service.send_file(good, unit="Passed")
        assert banner(service) == "Release"
        assert fail().status_code == status
        assert banner(service) == "Measure again"
        assert ("Next" in service.get("/live").text) == (status != 403)

    address = "127.0.0.1", urlsplit(service.url).port
    service.send_file(good, unit="Passed")
    with socket.create_connection(address, timeout=60) as connection:
        connection.sendall(HEAD.format(0).replace("cut.wav", "Prüfling 2.wav").encode())
        assert b" 400 " in connection.recv(100) and banner(service) == "Measure again"

    service.send_file(good, unit="Passed")
    with socket.create_connection(address) as connection:
        connection.sendall(HEAD.format(10**6).encode())
        wait_for(lambda: banner(service) == "Wait", 20)
    wait_for(lambda: "did not arrive whole" in service.get("/live").text, 20)


def test_nothing_but_the_next_post_replaces_a_hold(service, page, good, bad):
    page.goto(service.url)
    page.set_input_files("[type=file]", [bad, good])
    expect(page.locator("tbody th").first).to_contain_text(good.name)
    expect(page.locator("body")).not_to_have_class("busy")
    expect(page.locator("h1")).to_have_text("Hold")
    assert service.rig.sfd("diagnose", good).status == 0
    assert banner(service) == "Hold"
    page.set_input_files("[type=file]", [good, good])
    expect(page.locator("h1")).to_have_text("Release")


def test_the_page_hides_a_release_that_it_cannot_confirm(service, page, good):
    page.goto(service.url)
    service.send_file(good)
    expect(page.get_by_role("heading", name="Release")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#silent")).to_be_visible()
    expect(page.locator(".verdict")).to_be_hidden()


def test_no_verdict_is_lost_when_the_record_is_moved_away(trained, rig, good, bad, tmp_path):
    with serving(rig, "--model", trained.model) as service:
        service.send_file(bad, unit="Before")
        (record,) = rig.home.path.glob("datasets/*/*.db")
        record.rename(tmp_path / record.name)
        evidence = service.send_file(bad, unit="After").headers["Location"]
        assert "After" in service.get(evidence).text
        service.send_file(good, unit="Last")
    assert [entry.unit for _, entry in Record(tmp_path).search()] == ["Before"]
    with serving(rig, "--model", trained.model) as service:
        assert [row["unit"] for row in service.history()] == ["After", "Last"]
        assert banner(service) == "Ready"  # who knows which unit is on the stand now
        service.send_file(good)
        record.write_bytes(b"no database" * 1000)
        assert service.send_file(good).status_code == 503
        assert banner(service) == "Measure again"


def test_the_answer_is_the_line_of_diagnose_and_is_on_record(service, bad, tmp_path):
    (line,) = service.rig.sfd("diagnose", bad, "--json").rows
    answer = service.post(
        "/diagnose?name=a.wav&rpm=1200&unit=Line&time=2025-01-31T08:30:00+01:00", bad.read_bytes()
    )
    assert answer.json() == line | {"file": "a.wav"} and line["findings"]
    served, called = service.history(line["sha256"][:10])[:-3:-1]
    assert (served["origin"], served["recorded"]) == ("serve", "2025-01-31T08:30:00+01:00")
    assert (called["origin"], called["file"]) == ("diagnose", str(bad))
    for key in ("verdict", "severity", "findings", "levels", "probabilities", "model_id"):
        assert served[key] == called[key] == line[key]
    number = int(answer.headers["Location"].rpartition("/")[2])
    assert all(service.get(f"/evidence/{n}").ok for n in (1, number - 1, number))
    assert service.get(f"/evidence/{number + 1}").status_code == 404
    described = service.get("/openapi.json").json()
    assert described["components"]["schemas"]["Verdict"]["properties"].keys() == line.keys()

    text = tmp_path / "as text.csv"
    text.write_text("\n".join(map(str, soundfile.read(bad)[0])), encoding="utf-8")
    assert service.send_file(text, sample_rate=12000).json()["faults"] == line["faults"]
    assert "no sample rate" in service.send_file(text).json()["reason"]


def test_eight_benches_each_get_their_own_verdict(service, good, bad):
    def bench(number):
        about = {"name": "same.wav", "unit": f"Eight-{number}"}
        with requests.Session() as own:
            own.trust_env, body = False, (good, bad)[number % 2].read_bytes()
            return own.post(f"{service.url}/diagnose", body, params=about).json()["verdict"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(bench, range(24))) == ["pass", "faults"] * 12
    recorded = {row["unit"]: row["verdict"] for row in service.history("eight-")}
    assert recorded == {f"Eight-{n}": ("pass", "faults")[n % 2] for n in range(24)}


@pytest.mark.parametrize(
    ("about", "words"),
    [
        ({"name": None}, "name: Field required"),
        ({"rpm": "nan"}, "rpm"),
        ({"rpm": "0"}, "rpm: Input should be greater than 0"),
        ({"rmp": "1200"}, "rmp: there is no such parameter"),
        ({"time": "1/2/2025"}, "time: write it as in"),
    ],
)
def test_a_wrong_call_gets_a_sentence(service, good, about, words):
    answer = service.send_file(good, **about)
    assert answer.status_code == 422 and words in answer.json()["detail"]


@pytest.mark.parametrize("name", ["C:\\Prüfstand\\a.WAV", "../../a.wav", "..", "ü" * 300 + ".wav"])
def test_any_name_is_only_a_name(service, good, name):
    answer = service.send_file(good, name=name)
    assert (answer.json()["file"], answer.json()["verdict"]) == (name, "pass")
    number = answer.headers["Location"].rpartition("/")[2]
    (kept,) = service.rig.store.path.glob(f"service/recordings/pass/{number}-*/*")
    assert kept.read_bytes() == good.read_bytes()


def test_a_body_that_is_too_large_or_cut_short_gets_no_verdict(service, good, wait_for):
    address = ("127.0.0.1", urlsplit(service.url).port)
    with socket.create_connection(address, timeout=60) as connection:
        connection.sendall(HEAD.format(3 << 30).encode())
        assert b" 413 " in connection.recv(100)
    with socket.create_connection(address) as connection:
        connection.sendall(HEAD.format(10**6).encode() + good.read_bytes())
        wait_for(lambda: list(service.rig.store.path.glob("service/recordings/arriving/*/*")))
    wait_for(lambda: not list(service.rig.store.path.glob("service/recordings/arriving/*")))
    form = service.post("/diagnose?name=cut.wav", files={"file": good.read_bytes()})
    assert form.status_code == 415 and not service.history("cut.wav")
    reason = service.post("/diagnose?name=torn.flac", b"xx").json()["reason"]
    assert "damaged" in reason and service.rig.home.path.name not in reason
    assert "empty" in service.post("/diagnose?name=empty.wav").json()["reason"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
    ],
)
def test_pages_of_other_sites_are_not_heard(service, good, headers):
    assert service.send_file(good, headers, unit="foreign").status_code == 403
    assert service.get("/live", headers=headers).status_code == 403
    assert not service.history("foreign")


def test_a_port_that_is_taken_and_a_weak_token_get_a_message(service, monkeypatch):
    port = urlsplit(service.url).port
    assert "--port" in service.rig.sfd("serve", "--port", port).err
    # There is no such model, so nothing would listen even if the token were not asked for.
    call = ("serve", "--model", "absent.sfd")
    assert "SFD_TOKEN" in service.rig.sfd(*call, "--host", "0.0.0.0").err
    monkeypatch.setenv("SFD_TOKEN", "short")
    assert "SFD_TOKEN" in service.rig.sfd(*call).err


def test_it_follows_the_champion_and_outlasts_mlflow_and_a_kill(service, bad, wait_for, free_port):
    rig, first = service.rig, service.rig.summary["model_id"]
    evidence = service.send_file(bad).headers["Location"]
    second = rig.run("--seed", 1)["model_id"]
    rig.sfd("promote", 2)
    wait_for(lambda: service.get("/health").json()["model_id"] == second)
    assert first != second and first in service.get(evidence).text

    rig.client.delete_registered_model_alias(rig.store.name, "champion")
    wait_for(lambda: service.get("/health").json()["warning"])
    assert service.send_file(bad, unit="Killed").json()["model_id"] == second
    service.process.kill()
    service.process.wait()
    assert [row["model_id"] for row in service.history("Killed")] == [second]

    with serving(rig, env={"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{free_port()}"}) as again:
        assert again.send_file(bad).json()["model_id"] == second
        assert "does not answer" in again.get("/health").json()["warning"]


def test_an_edited_limit_applies_to_the_next_verdict_and_not_to_an_old_one(bench, good):
    setup = bench.folder / "dataset.toml"
    plain = setup.read_text(encoding="utf-8")
    with serving(bench) as service:
        released = service.send_file(good)
        setup.write_text(f"{plain}[limits]\npeak = {{alarm = 0.01}}", encoding="utf-8")
        held = service.send_file(good).json()
        assert (released.json()["verdict"], held["verdict"]) == ("pass", "unknown")
        assert held["model_id"] == released.json()["model_id"]
        assert "Release the unit" in service.get(released.headers["Location"]).text

        setup.write_text(f"{plain}[limits]\npeak = {{alarn = 9}}", encoding="utf-8")
        assert service.send_file(good).json()["verdict"] == "unknown"
        assert "last good limits" in service.get("/health").json()["warning"]
        setup.write_bytes(b"")
        assert service.send_file(good).json()["verdict"] == "unknown"
        setup.write_text(plain, encoding="utf-8")
        assert service.send_file(good).json()["verdict"] == "pass"
        assert service.get("/health").json()["warning"] == ""


def test_a_model_file_is_served_behind_a_token_without_dagster_or_mlflow(trained, rig, bad):
    with serving(rig, "--model", trained.model, python=LIGHT, env={"SFD_TOKEN": TOKEN}) as service:
        for wrong in (None, {"Authorization": "Bearer ü"}, {"Authorization": "Basic ="}):
            assert service.send_file(bad, wrong).status_code == 401
        answer = service.send_file(bad, {"Authorization": f"Bearer {TOKEN}"}, unit="GB-7")
        for page in ("/", answer.headers["Location"], "/trend?unit=GB-7"):
            assert service.get(page).status_code == 401
            assert "GB-7" in service.get(page, auth=("", TOKEN)).text
        assert [row["unit"] for row in service.history()] == ["GB-7"]
    assert "light install" in rig.call("run", rig.folder, python=LIGHT).err


def test_the_light_install_lacks_only_what_training_needs():
    full, light = (
        set(
            tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
        )
        for folder in (ROOT, ROOT / "light")
    )
    left_out = {re.split("[<>=]", each)[0] for each in full - light}
    assert light < full
    training = {"dagster", "dagster-webserver", "matplotlib", "mlflow", "psutil", "scikit-learn"}
    assert left_out == training
