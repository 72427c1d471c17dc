"""Lists a crate's public interface from its rustdoc pages: api.py target/doc/CRATE"""

import html
import re
import sys
from pathlib import Path

HEADER = re.compile(r'<h([34]) class="code-header">(.*?)</h\1>', re.DOTALL)
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)
# These follow from the others, or from a derive of Bevy's.
IMPLIED = {"StructuralPartialEq", "TrivialClone"}


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|ⓘ", "", markup, flags=re.DOTALL)
    text = html.unescape(re.sub(r"<[^>]+>", "", markup.replace("<div", " <div")))
    # Rustdoc lists these two in either order.
    text = text.replace("Out = (), In = ()", "In = (), Out = ()")
    return " ".join(text.split()).replace("( ", "(").replace(", )", ")")


def section(page: str, name: str) -> str:
    start = page.find(f'<h2 id="{name}"')
    end = page.find('class="section-header"', page.find("</h2>", start))
    return "" if start < 0 else page[start:end]


def describe(path: str, page: str) -> list[str]:
    lines = [f"{path}: {plain(found)}" for found in DECLARATION.findall(page)[:1]]
    own = HEADER.findall(section(page, "implementations"))
    lines += sorted(f"    {plain(text)}" for level, text in own if level == "4")
    traits = HEADER.findall(section(page, "trait-implementations"))
    traits += HEADER.findall(section(page, "synthetic-implementations"))
    names = {
        re.sub(
            r"^impl(<[^ ]*(: [^ ]*)*>)? | for \w+(<.*>)?( where .*)?$", "", plain(text)
        )
        for level, text in traits
        if level == "3" and not re.search("Freeze|Unpin|UnwindSafe", plain(text))
    }
    return lines + ([f"    is {', '.join(sorted(names - IMPLIED))}"] if names else [])


root = Path(sys.argv[1])
index = (root / "all.html").read_text(encoding="utf-8")
for link, path in sorted(
    re.findall(r'<li><a href="([^"#]+)">(.*?)</a>', index), key=lambda it: it[1]
):
    print("\n".join(describe(plain(path), (root / link).read_text(encoding="utf-8"))))
prelude = root / "prelude/index.html"
if prelude.exists():
    uses = re.findall(
        r"<code>(pub use .*?)</code>", prelude.read_text(encoding="utf-8")
    )
    # A trait and its derive share a name.
    print("\n".join(dict.fromkeys(f"prelude: {plain(use)}" for use in uses)))
