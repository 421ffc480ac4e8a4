"""The pages in headless Chromium. WEFT_SCREENSHOTS names a folder to keep pictures in."""

import pytest
from selenium.webdriver.support.select import Select

from chromium import Browser, start_chromium
from harness import TOP, until
from jobs import PLAIN, tar_of
from scripted import ScriptedAgent, board, outcome_with_transfers

MARKUP = "<img src=x onerror=alert(1)><b id=injected>"


@pytest.fixture(scope="module")
def driver():
    with start_chromium() as started:
        yield started


@pytest.fixture
def browser(driver):
    """A script's error, or a breach of the content security policy, fails the test."""
    yield Browser(driver)
    driver.execute_script("localStorage.clear()")
    driver.get("about:blank")
    assert [entry for entry in driver.get_log("browser") if entry["source"] in ("javascript", "security")] == []


def test_submit_and_read_a_real_job(daemon, browser):
    browser.sign_in(daemon, "weft_wrong")
    browser.expect(".problem", "token is unknown")
    browser.find("input[name=token]").send_keys(daemon.token + "\n")
    Select(browser.find("select[name=target]")).select_by_value("ps3")
    browser.find("input[name=cflags]").send_keys("-fplugin=x\n")
    browser.expect(".problem", "cflags")
    browser.find("input[name=cflags]").clear()
    browser.find("input[pattern*='=']").send_keys("labels=typed priority=-1")
    browser.picture("submit")
    browser.find("button.primary").click()

    browser.expect(".figures", "Same outputyes")
    browser.expect(".badge", "typed")
    browser.expect(".verdict", "parallel")
    browser.expect(".pair > :nth-child(2) .chosen", "#line")
    browser.picture("source")
    for tab, selector, text in [("profile", ".heat-map", "%"), ("timeline", ".plot text", "DMA"),
                                ("output", "pre", "\n"), ("files", "td", "program")]:
        browser.find(f".tabs a[href$={tab}]").click()
        browser.expect(selector, text)
        browser.picture(tab)


@pytest.mark.parametrize("target, example, texts", [
    ("scima", "scm.c", ["Latency stall", "stream"]),
    ("tile", "blur.c", ["tile 63", "each thread has its own"]),
    ("zynq", "equalizer.c", ["weft_play_0_stage1", "Waits when full"])])
def test_the_profile_has_what_is_particular_to_a_target(daemon, browser, target, example, texts):
    job = daemon.run((TOP / "examples" / example).read_text(), target=target, cflags="-DSMALL", verify=False)
    browser.sign_in(daemon)
    browser.go(f"/jobs/{job['id']}/profile")
    for text in texts:
        browser.expect("main", text)
    assert not any(word in browser.texts("main")[0] for word in ("undefined", "NaN"))
    browser.picture(target)


def test_a_source_from_an_archive_is_shown(daemon, browser):
    job = daemon.run({"p.tgz": tar_of({"p/src/bad.c": "int fine;\n#error here\n"})}, **PLAIN)
    browser.sign_in(daemon)
    browser.go(f"/jobs/{job['id']}")
    browser.expect(".line.chosen code", "#error here")


def test_a_line_far_down_a_long_source_comes_into_view(farm, agent, browser):
    job = farm.submit("".join(f"int a{line};\n" for line in range(1, 3001)))
    agent.finish(report={"loops": [{"file": "main.c", "line": line, "parallel": line == 2410, "reason": "because " * 40}
                                   for line in range(10, 3000, 10)]})
    browser.sign_in(farm)
    browser.go(f"/jobs/{job['id']}")
    browser.expect(".line.chosen code", "int a2410;")
    assert browser.driver.execute_async_script("""
        const box = (selector) => document.querySelector(selector).getBoundingClientRect();
        const answer = () => arguments[0](box(".chosen").top > box(".listing").top && box(".chosen").bottom < box(".listing").bottom);
        requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(answer)));""")
    browser.picture("long-source")


def test_following_a_job_whose_text_is_all_markup(farm, browser):
    agent = ScriptedAgent(farm, boards=[board("b", problem=MARKUP)])
    name = MARKUP + ".c"
    job = farm.submit({name: f"// {MARKUP}\n"}, labels=MARKUP)
    browser.sign_in(farm)
    browser.go("/farm")
    browser.expect("td", MARKUP)
    agent.boards[0]["problem"] = None
    agent.register()
    task = agent.take_run()
    browser.expect(".badge", "busy")
    browser.picture("farm")

    browser.go(f"/jobs/{job['id']}")
    agent.renew(task, stdout=MARKUP.encode())
    browser.expect("pre", MARKUP)
    place = {"file": name, "line": 1}
    tasks = {"nodes": [{"id": i, **place, "estimated_cycles": 1000} for i in range(4)],
             "edges": [{"from": a, "to": b} for a, b in [(0, 1), (0, 2), (1, 3), (2, 3)]]}
    agent.complete(task, run={"exit_code": 0, "stdout": MARKUP},
                   report={"loops": [{**place, "parallel": False, "reason": MARKUP}], "tasks": tasks},
                   profile={"complete": True, "cycles": 64, "cores": [{"core": i, "busy": i} for i in range(64)]})
    for selector in ("h1", ".badge", ".verdict", ".line code"):
        browser.expect(selector, MARKUP)
    for tab, selector, text in [("output", "pre", MARKUP), ("tasks", ".task title", MARKUP),
                                ("profile", ".heat-map div", "core 63")]:
        browser.go(f"/jobs/{job['id']}/{tab}")
        browser.expect(selector, text)
        browser.picture("scripted-" + tab)


def test_comparing_two_jobs(farm, agent, browser):
    for cycles in (400, 500):
        farm.submit()
        lines = [{"file": "a.c", "line": 3, "cycles": 100}, {"file": "a.c", "line": 7, "cycles": cycles}]
        agent.finish(profile={"complete": True, "cycles": 100 + cycles, "cache": {"lines": lines}})
    browser.sign_in(farm)
    browser.go("/jobs")
    for row in (1, 2):
        browser.find(f"tr:nth-child({row}) input").click()
    browser.picture("jobs")
    browser.find(".row button").click()
    browser.expect("tr", "a.c:7400500+25%")
    assert "a.c:3" not in browser.texts("td")
    browser.picture("compare")


def test_the_timeline_of_a_million_transfers(farm, agent, browser):
    job = farm.submit()
    agent.finish(**outcome_with_transfers(1_000_000))
    browser.sign_in(farm)
    browser.find("textarea")
    browser.go(f"/jobs/{job['id']}/timeline")
    browser.expect(".axis text", "100,000,000")
    assert browser.texts("tbody tr:first-child td")[1] == "a.c:11"

    browser.find("tbody input").click()
    browser.driver.execute_script("""
        const surface = document.querySelector(".plot rect"), box = surface.getBoundingClientRect();
        const at = { clientX: box.x + 300, clientY: box.y + 30, bubbles: true, view: window };
        surface.dispatchEvent(new MouseEvent("mousemove", at));
        surface.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY: -7000 }));""")
    browser.expect(".readout", "get of 128 bytes, b at a.c:11")
    until(lambda: "100,000,000" not in browser.texts(".axis text"))
    browser.picture("zoomed")
