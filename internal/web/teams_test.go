package web_test

import "testing"

func TestAPersonMakesATeamGivesItWorkAndApprovesAHire(t *testing.T) {
	_, b := start(t, `
		call hire {"name": "tester", "role": "Tries <b>everything</b>.", "why": "Nobody does.", "monthly_tokens": 500000}
		call ticket {"action": "open", "title": "List the prices <script>", "body": "As a **table**.", "assignee": "dev"}
		say I have opened **ticket 1** for dev.
		say The table is in prices.md.
		say Welcome.`)
	b.click("#places a", "Teams")
	b.click("button", "New team")
	b.inspect("team-new")
	b.click("#new-team button", "Create")
	b.waitFor(".empty", "No tickets yet")

	b.click(".tabs a", "Channels")
	b.click("[data-mention]", "@lead")
	b.press("we need a price list\r")
	b.waitFor(".talk strong", "ticket 1")
	b.waitFor("#team a", "1 hire to decide")
	b.inspect("team-channel")

	b.click(".tabs a", "Board")
	b.click("[data-state=todo] .card", "List the prices <script>")
	b.fill("#comment textarea", "In euros, please.")
	b.choose("#comment [name=state]", "doing")
	b.click("#comment button", "Save")
	b.waitFor(".talk", "The table is in prices.md.")
	b.waitFor(".facts", "review")
	b.inspect("team-ticket")

	b.click(".tabs a", "Board")
	b.click("button", "New ticket")
	b.fill("#new-ticket [name=title]", "Check the prices")
	b.click("#new-ticket button", "Open")
	b.waitFor("[data-state=todo] .card", "Check the prices")
	b.waitFor("[data-state=review] .card", "List the prices")
	b.inspect("team-board")

	b.click("#team a", "to decide")
	b.waitFor(".hire", "Tries <b>everything</b>.")
	b.inspect("team-chart")
	b.waitFor("#waiting", "1")
	b.click("#places a", "Inbox")
	b.waitGone("#team")
	b.waitFor(".hire:not([data-fresh])")
	b.press("jy")
	b.waitFor(".empty", "Nothing needs you")
	b.open("/teams/shop/chart")
	b.waitFor(".chart .chart .card", "tester")
	b.waitGone("#team a")

	b.click(".tabs a", "Calendar")
	b.waitFor(".week .card", "09:00")
	b.inspect("team-calendar")
	b.click("#team button", "Pause")
	b.waitFor("#team", "Paused")

	b.click(".tabs a", "File")
	b.waitFor("button", "Apply")
	b.expect("404")
	b.agree()
	b.click("button", "Delete")
	b.waitFor(".empty", "No teams yet")
}
