"""Headless Chromium, and the steps that a user takes in it."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import until


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                 "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
                 "--disable-dev-shm-usage", "--window-size=1400,1000", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def sign_in(self, daemon, token=None):
        self.driver.get(daemon.url)
        self.find("input[name=token]").send_keys((token or daemon.token) + "\n")

    def go(self, address):
        self.driver.execute_script("location.hash = arguments[0]", address)

    def find(self, selector):
        return until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((found) => found.textContent)", selector)

    def expect(self, selector, text):
        try:
            until(lambda: any(text in found for found in self.texts(selector)))
        except AssertionError:
            pytest.fail(f"no {text!r} in {selector}: {self.texts('main')} {self.driver.get_log('browser')}")
        assert not self.texts("#injected, main img")

    def picture(self, name):
        if folder := os.environ.get("WEFT_SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")
