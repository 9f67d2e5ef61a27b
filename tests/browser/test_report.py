from playwright.sync_api import expect

import layoutlab as ll
from tests.analysis.samples import kernel


def test_the_saved_report(page, tmp_path):
    ll.conversions(kernel().replace("k.py", "<script>k.py")).save(path := tmp_path / "report.html")
    page.goto(path.as_uri())
    page.get_by_role("link", name="<script>k.py:4").click()
    expect(page.locator("article:target")).to_contain_text("tt.store on line 5 wants a coalesced layout")
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
