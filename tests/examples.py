"""The examples on a page of the manual."""

import re
import shlex


def examples(page):
    """In order, each block of Python as text, and each shell command as a list of words."""
    text = page.read_text(encoding="utf-8")
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            yield code
        else:
            for line in code.replace("\\\n", " ").splitlines():
                yield shlex.split(line, comments=True)
