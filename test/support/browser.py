"""A headless Chromium, with terse ways to act as a person would."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.webelement import WebElement

from .waiting import wait_for

T = TypeVar("T")

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--lang=en-US",
         "--disable-dev-shm-usage", "--window-size=1280,900",
         "--host-resolver-rules=MAP console.test 127.0.0.1"]

# Asked of the page in one go, since each question is a round trip.
FIRST_SHOWN = """
    const [selector, text] = arguments;
    return [...document.querySelectorAll(selector)].find(
        element => element.checkVisibility() && element.textContent.includes(text));"""

# What happens when a page refreshes itself between two of our steps.
PASSING = (exceptions.StaleElementReferenceException, exceptions.ElementNotInteractableException,
           exceptions.ElementClickInterceptedException)


def is_installed() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


class Browser:
    """Every method waits until what it names is on the page."""

    def __init__(self, profile: Path) -> None:
        options: Any = webdriver.ChromeOptions()
        options.binary_location = str(shutil.which("chromium"))
        for flag in [*FLAGS, f"--user-data-dir={profile}"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # it refuses to start as root otherwise
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver: Any = webdriver.Chrome(service=Service(str(shutil.which("chromedriver"))),
                                            options=options)

    def until(self, condition: Callable[[], T], what: str) -> T:
        def attempt() -> Any:
            with suppress(*PASSING):
                return condition()

        found: T = wait_for(attempt, what=what)
        return found

    def all(self, selector: str) -> list[WebElement]:
        return list(self.driver.find_elements("css selector", selector))

    def _shown(self, selector: str, text: str) -> WebElement | None:
        element: WebElement | None = self.driver.execute_script(FIRST_SHOWN, selector, text)
        return element

    def find(self, selector: str, text: str = "") -> WebElement:
        element = self.until(lambda: self._shown(selector, text), f"{selector} with {text!r}")
        assert element is not None
        return element

    def click(self, selector: str, text: str = "") -> None:
        def attempt() -> bool:
            if element := self._shown(selector, text):
                element.click()
            return element is not None

        self.until(attempt, f"{selector} with {text!r}, to click")

    def fill(self, **fields: str) -> None:
        for name, text in fields.items():
            control = self.find(f"[name={name}]")
            if control.tag_name != "select":
                control.clear()
            control.send_keys(text)

    def script_errors(self) -> list[str]:
        """Exceptions and breaches of the Content-Security-Policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *exception: object) -> None:
        self.driver.quit()
