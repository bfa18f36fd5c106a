from playwright.sync_api import expect

CUT_OFF = """() => [...document.querySelectorAll("main :is(input, td, a, .badge)")]
  .filter((one) => one.getBoundingClientRect().right > innerWidth).length"""


def test_on_a_phone_and_after_back_the_answer_is_whole_and_matches_the_form(page, site):
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(f"{site.url}?view=place")
    time, question = page.get_by_label("Time on an idle host"), page.locator("#question")
    for typed, restated in (("1.5h", "1 h 30 min"), ("3 days", "3 days")):
        time.fill(typed)
        page.get_by_role("button").click()
        expect(question).to_contain_text(restated)
        expect(page.get_by_text("Overloaded", exact=True)).to_be_visible()
        assert page.evaluate(CUT_OFF) == 0
    page.go_back()
    expect(question).to_contain_text("1 h 30 min")
    expect(time).to_have_value("1.5h")
