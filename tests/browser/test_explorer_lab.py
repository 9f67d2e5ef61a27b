"""The explorer in JupyterLab, where the paste box and the menus reach a kernel."""

from playwright.sync_api import expect

from tests.browser.explorer import blocked, canvas, hover


def test_pasting_parameters_errors_keys_and_themes(lab, page):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(str(frame))))
    (output,) = lab.run(page, "import layoutlab as ll\nll.explore()")
    title, holder, box = output.locator(".llx-title"), output.locator(".llx-holder"), output.locator("textarea")
    expect(title).to_have_text("16×16 tensor: 2 warps × 32 lanes × 4 registers")
    hover(canvas(output, "Tensor"), (9, 11), (16, 16))
    expect(holder).to_have_text("warp 1, lane 5, register 3")
    assert not any("_fields" in frame or '"custom"' in frame for frame in sent)

    output.get_by_label("warpsPerCTA 0").select_option("1")
    expect(title).to_have_text("16×16 tensor: 32 lanes × 8 registers")
    assert any("_fields" in frame for frame in sent)
    assert "warpsPerCTA = [1, 1]" in box.first.input_value()
    hover(canvas(output, "Tensor"), (9, 11), (16, 16))
    expect(holder).to_have_text("warp 0, lane 5, register 7")

    box.first.fill(f"<img src=x onerror=alert(1)>\ntensor<8x8xf32, {blocked([1, 3], [8, 4], [1, 1])}>")
    error = output.locator(".llx-box .llx-error").first
    expect(error).to_contain_text("line 2, column 31: sizePerThread = [1, 3]")
    expect(output.locator(".llx-stale")).to_contain_text("16×16 tensor")
    output.get_by_label("sizePerThread 1").select_option("2")
    expect(title).to_have_text("8×8 tensor: 32 lanes × 2 registers")
    expect(error).to_be_empty()
    assert not output.locator("img").count()

    box.last.fill("#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>")
    expect(title).to_contain_text("8×8 tensor of f32")
    expect(output.locator(".llx-cost")).to_contain_text("2 wavefronts, conflict-free")  # 256 bytes
    output.get_by_label("Element type").select_option("f16")
    expect(output.locator(".llx-cost")).to_contain_text("1 wavefront, conflict-free")

    output.get_by_label("Load or store").press("ArrowDown")
    expect(output.locator(".llx-note").first).to_contain_text("1 store of 4 bytes")
    expect(output.get_by_label("Load or store")).to_be_focused()

    canvas(output, "Tensor").focus()
    for key in ("Home", "ArrowDown", "d", "d", "ArrowRight"):  # outside the explorer, these would delete the cell
        page.keyboard.press(key)
    expect(output.locator(".llx-headline")).to_have_text("element (1, 1)")

    expect(output.locator(".llx-explorer")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(output.locator(".llx-explorer")).to_have_css("background-color", "rgb(17, 17, 17)")
