"""Markdown, and the HTML pages in a real browser."""

import os
import shutil

import pytest
from support.tools import cli, write_files

pytestmark = pytest.mark.slow

HOSTILE = "ns::f(a<b>|`c`</script><img src=x onerror=document.title='run'>[x](y)\x07)"


def dumps(tmp_path, old, new):
    for side, names in (("old", old), ("new", new)):
        write_files(tmp_path, {f"{side}.txt": "".join(f"0000000000001000 T {name}\n" for name in ["kept", *names])})
    return "old.txt", "new.txt"


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-background-networking", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def visit(browser, tmp_path, *arguments):
    (tmp_path / "page.html").write_text(cli(*arguments, "--format", "html").stdout)
    browser.get((tmp_path / "page.html").as_uri())
    return lambda selector: browser.find_element("css selector", selector)


def test_search_and_filters_over_50000_changes(browser, tmp_path):
    sides = dumps(tmp_path, [HOSTILE, *(f"gone_{n}" for n in range(24_999))], [f"x{n}" for n in range(25_000)])
    element = visit(browser, tmp_path, "diff", *sides)
    assert element("#count").text == "50,000 of 50,000" and "25,000 removed" in element("#chart").text
    element("#more").click()
    assert len(browser.find_elements("css selector", "#rows tr")) == 400
    element("#breaking").click()
    assert element("#count").text == "25,000 of 50,000"
    element("#search").send_keys("ONERROR")
    assert "</script><img" in element("#rows").text and element("#count").text == "1 of 50,000"
    assert browser.title != "run" and not browser.find_elements("css selector", "img")


def test_chains_fold(browser, tmp_path, report3):
    element = visit(browser, tmp_path, "show", report3)
    assert not element("details .leaf.bad").is_displayed()
    element("summary").click()
    assert "vllm_moe_topk_softmax [missing]" in element("details .leaf.bad").text


def test_names_stay_text_in_markdown_and_on_a_terminal(tmp_path):
    sides = dumps(tmp_path, [HOSTILE, "a::b(\x1b]0;title\x07)"], [])
    markdown = cli("diff", *sides, "--format", "markdown").stdout
    (line,) = [line for line in markdown.splitlines() if "onerror" in line]
    assert not set(line) & set("<>|`[]\x07")
    assert "\x1b" not in cli("diff", *sides).stdout + markdown


def test_markdown_fits_a_comment(tmp_path, report3):
    sides = dumps(tmp_path, [f"gone_{'x' * 80}_{n}" for n in range(3000)], [])
    markdown = cli("diff", *sides, "--format", "markdown", "--all").stdout
    assert len(markdown) < 65_536 and "Cut to fit" in markdown and "| Symbols | 3,000 |" in markdown
    assert "<details><summary>vllm" in cli("show", report3, "--format", "markdown").stdout
