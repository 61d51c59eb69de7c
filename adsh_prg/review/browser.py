"""Opens the page in the user's browser, without waiting for that browser."""

import threading
import webbrowser
from pathlib import Path

from adsh_prg.progress import logger

# These would take over the terminal, and cannot show photos.
_CONSOLE_BROWSERS = ("www-browser", "links", "links2", "elinks", "lynx", "w3m")


def open_in_browser(url: str) -> None:
    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        browser = None
    if browser is None or Path(browser.name).name in _CONSOLE_BROWSERS:
        logger.info("No graphical browser was found, so open that address yourself.")
        return
    # Some browsers return only when they close, and until then nothing would serve the page.
    threading.Thread(target=browser.open, args=[url], daemon=True).start()
