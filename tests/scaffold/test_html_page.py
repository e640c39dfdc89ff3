"""HTML becomes Markdown that reads as the page did."""

import pytest
from markdown_it import MarkdownIt

from skillkit.base.errors import SkillkitError
from skillkit.scaffold.html_page import convert_html

PAGE = """<!DOCTYPE html><html><head><title>Widths | Acme</title><style>p {color: red}</style></head><body>
<header><a href="/">Acme home</a></header><nav><a href="a.html">Previous page</a></nav>
<h1>Widths<a class="headerlink" href="#widths">¶</a></h1><script>track()</script>
<p>Measure the <b>window</b>.<h2>Code</h2><pre><code class="language-kotlin">if (a &lt; b) go()</code></pre>
<footer>Copyright Acme</footer></body></html>"""
MARKDOWN = "# Widths\n\nMeasure the **window**.\n\n## Code\n\n```kotlin\nif (a < b) go()\n```\n"


def convert(html):
    return convert_html(html.encode(), "page.html").text.removesuffix("\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_content_is_kept_and_the_site_around_it_is_dropped(encoding):
    assert convert_html(PAGE.replace("\n", "\r\n").encode(encoding), "page.html").text == MARKDOWN


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<div class="highlight-python3"><div class="highlight"><pre>a</pre></div></div>', "```python3\na\n```"),
        ('<pre data-lang="sh"><div>a</div><div>  b</div></pre>', "```sh\na\n  b\n```"),
        ("<pre>```\na<br>b\n```</pre>", "````\n```\na\nb\n```\n````"),
        ("<table><tr><td class=linenos><pre>1</pre><td><pre>a</pre></table>", "```\na\n```"),
        ("<ul><li>one<li>two</ul>", "- one\n- two"),
        ("<dl><dt>-f<dt>--force<dd><p>Overwrites.<p>Always.</dl>", "- -f\n- --force\n\n  Overwrites.\n\n  Always."),
        ('<dl><dt class="sig">f(<em>*args</em>)<dd>Calls.</dl>', "- `f(*args)`\n\n  Calls."),
        ('<div><p class="admonition-title">Note<p>Careful.</div>', "**Note**\n\nCareful."),
        ('<aside>Menu</aside><main><p>Text</p><aside class="footnote">Small</aside></main>', "Text\n\nSmall"),
        ('<section id="footer"><h2>Footer</h2></section><div id="footer">Legal</div>', "## Footer"),
        ('<p hidden>No</p><div role="tabpanel" hidden>Groovy</div>', "Groovy"),
        ("<dl><dt>--</dt><dd><em>int<span>*</span></em></dd></dl>", "- \\--\n\n  *int\\**"),
        ("<h1>Guide</h1><p>The real text</p><article>News</article>", "# Guide\n\nThe real text\n\nNews"),
        ("<div>A long list of other posts</div><article><h1>Guide</h1></article>", "# Guide"),
        ("<h1>Blog</h1><div>A long list of other posts</div><article><p>Text</article>", "Text"),
        ("<ul><li>Run:<pre>ls</pre><!--[--><button>Copy</button><!--]--></ul>", "- Run:\n\n  ```\n  ls\n  ```"),
        ('<aside>Menu</aside><p>Run it.</p><aside class="warning">Not live.</aside>', "Run it.\n\nNot live."),
        ("<p>Click <button>Save</button> now.</p><button>Copy</button>", "Click Save now."),
        (
            '<ul role="tablist"><li role="tab" aria-controls="w">Windows<li role="tab" aria-controls="l">Linux</ul>'
            '<pre role="tabpanel" id="l">ls</pre><div role="tabpanel" id="w" hidden>dir</div>',
            "**Linux**\n\n```\nls\n```\n\n**Windows**\n\ndir",
        ),
        ("<h1><span>8. </span>Errors</h1>", "# 8. Errors"),
        ("<title>Widths</title><p>Text", "# Widths\n\nText"),
        ('<p><a href="javascript:go()">Go</a> <img alt="Logo" src="data:image/png;base64,AAAA">', "Go Logo"),
        (
            '<p><a href="#b">See</a><h2 id="b">Big one</h2><a href="#b">Here</a>',
            "[See](#big-one)\n\n## Big one\n\nHere",
        ),
        ('<p><a href="#h">See</a><h2 id="h"><code>a[b](c)</code></h2>', "[See](#abc)\n\n## `a[b](c)`"),
        ("<p>2<sup>8</sup>&nbsp;snake_case soft&shy;ware", "2<sup>8</sup> snake_case software"),
    ],
)
def test_the_forms_that_sites_use(html, markdown):
    assert convert(html) == markdown


def test_groups_of_tabs_that_share_their_ids_keep_their_own_names():
    group = '<p role="tablist"><b role="tab" aria-controls="a">{}</b></p><div role="tabpanel" id="a">{}</div>'

    assert convert(group.format("Linux", "ls") + group.format("npm", "npx")) == "**Linux**\n\nls\n\n**npm**\n\nnpx"


def test_a_table_keeps_each_value_in_its_column():
    html = """<table><caption>Sizes</caption><colgroup><col></colgroup>
    <tr><th>Kind</th> <th>Flag</th></tr>
    <tr><td rowspan="2">Phone</td> <td><code>a|b</code></td></tr>
    <tr><td><p>c</p><pre>d\ne</pre></td></tr></table>"""

    assert convert(html) == "Sizes\n\n| Kind | Flag |\n| --- | --- |\n| Phone | `a\\|b` |\n| Phone | c `d e` |"


@pytest.mark.parametrize("text", ["<path>", "__init__", "*.kt or *.md", "a[0](b)", "# one", "- one", "1. one", "`a`"])
def test_text_stays_text(text):
    escaped = text.replace("<", "&lt;").replace(">", "&gt;")

    assert MarkdownIt().render(convert(f"<p>{escaped}</p>")) == f"<p>{escaped}</p>\n"


def test_a_legacy_encoding_is_read_only_if_the_page_declares_it():
    assert convert_html('<meta charset="windows-1252"><p>café'.encode("cp1252"), "page.html").text == "café\n"
    with pytest.raises(SkillkitError, match="legacy 8-bit encoding is ambiguous"):
        convert_html("<p>café au lait".encode("cp1252"), "page.html")


def test_new_converts_a_page(project):
    project.write({"page.html": PAGE})

    project.run("new", "widths", "--from", "page.html")

    assert project.read("widths/SKILL.md").endswith(f"---\n\n{MARKDOWN}")
    assert 'description: "Widths. Use when' in project.read("widths/SKILL.md")


def test_new_never_writes_markdown_back_into_a_page(project):
    project.write({"page.html": PAGE})

    project.run("new", "widths", "--from", "page.html", "--section", "Code", "--move", code=2)

    assert (project.root / "page.html").read_text("utf-8") == PAGE
