package web_test

import "testing"

func TestAResidentIsMadeUnblockedAndRemoved(t *testing.T) {
	_, b := start(t, `call report {"status": "blocked", "need": "Which <b>key</b> opens the store room?", "summary": "At the door."}
call report {"status": "blocked", "need": "May I move the crates?", "summary": "Inside. **Twelve** crates are counted.", "findings": "Crate 7 is damp."}
call report {"status": "wait", "until": "6h", "summary": "The stock agrees with the books. I will count again after the delivery."}`)
	b.open("/residents")
	b.click(".empty a", "New resident")
	b.fill("[name=name]", "stock")
	b.fill("[name=objective]", "Keep the stock and the books in agreement.")
	b.fill("[name='daily.steps']", "12")
	b.inspect("resident-new")
	b.click("button", "Create")

	b.waitFor(".request", "Which <b>key</b> opens")
	b.fill(".request [name=answer]", "The blue one.")
	b.click(".request button", "Answer")
	b.waitFor(".request", "May I move the crates?")
	b.click(".request button", "Decline")
	b.waitFor(".request", "is blocked")

	b.open("/inbox")
	b.waitFor("#waiting", "1")
	b.inspect("resident-inbox")
	b.click(".request button", "Try again")
	b.waitFor(".empty", "Nothing needs you")

	b.open("/residents")
	b.waitFor(".items", "The stock agrees")
	b.click(".items a", "stock")
	b.waitFor(".facts", "3 of 12 steps")
	b.click(".items summary", "May I move")
	b.waitFor(".items .facts", "Crate 7 is damp.")
	b.inspect("resident")

	b.click(".tabs a", "Settings")
	b.fill("[name='daily.steps']", "20")
	b.click("button", "Save")
	b.waitFor("#toast", "Saved")
	b.agree()
	b.click("button", "Remove the resident")
	b.waitFor(".empty", "No residents yet")
}
