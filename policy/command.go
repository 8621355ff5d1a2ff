package policy

type pattern []string

func parsePattern(string) (pattern, error)          { return nil, nil }
func (c *call) restrictedCommand(ruleList) *Verdict { return nil }
func (c *call) doubted(ruleList) *Verdict           { return nil }
func (c *call) needCommand(t *tally)                { t.need(nil, c.byMode(), "The command needs approval.", "") }
