package policy

// wildcard reports whether text matches pattern, in which * stands for any text
// and \ makes the next byte plain.
func wildcard(pattern, text string) bool {
	// Only the latest * ever needs to take more, which keeps the work quadratic at worst.
	p, t, star, taken := 0, 0, -1, 0
	for t < len(text) {
		next := p
		if next+1 < len(pattern) && pattern[next] == '\\' {
			next++
		}
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			star, taken = p, t
		case p < len(pattern) && pattern[next] == text[t]:
			p, t = next+1, t+1
		case star >= 0:
			taken++
			p, t = star, taken
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}
