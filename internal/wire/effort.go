package wire

// Budget returns the tokens of reasoning that stand for an effort, for the
// models that take a budget and not a level.
func Budget(effort string) int {
	switch effort {
	case "minimal":
		return 1024
	case "low":
		return 4096
	case "medium":
		return 8192
	case "high":
		return 16384
	case "xhigh":
		return 24576
	case "max":
		return 32768
	}
	return 0
}
