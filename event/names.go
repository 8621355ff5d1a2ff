package event

// These names are stored in users' logs, and never change.

func (SessionCreated) Type() string    { return "session.created" }
func (SessionForked) Type() string     { return "session.forked" }
func (SessionImported) Type() string   { return "session.imported" }
func (SessionRewinding) Type() string  { return "session.rewinding" }
func (SessionRewound) Type() string    { return "session.rewound" }
func (ModeChanged) Type() string       { return "mode.changed" }
func (TurnQueued) Type() string        { return "turn.queued" }
func (TurnStarted) Type() string       { return "turn.started" }
func (TurnResumed) Type() string       { return "turn.resumed" }
func (TurnSteered) Type() string       { return "turn.steered" }
func (TurnFeedback) Type() string      { return "turn.feedback" }
func (TurnCancelling) Type() string    { return "turn.cancelling" }
func (TurnWaiting) Type() string       { return "turn.waiting" }
func (TurnPaused) Type() string        { return "turn.paused" }
func (TurnFinished) Type() string      { return "turn.finished" }
func (StepStarted) Type() string       { return "step.started" }
func (StepFailed) Type() string        { return "step.failed" }
func (StepFinished) Type() string      { return "step.finished" }
func (TextDelta) Type() string         { return "text.delta" }
func (ReasoningDelta) Type() string    { return "reasoning.delta" }
func (ToolStarted) Type() string       { return "tool.started" }
func (ToolProgress) Type() string      { return "tool.progress" }
func (ToolSaved) Type() string         { return "tool.saved" }
func (ToolFinished) Type() string      { return "tool.finished" }
func (RequestOpened) Type() string     { return "request.opened" }
func (RequestResolved) Type() string   { return "request.resolved" }
func (SessionTitled) Type() string     { return "session.titled" }
func (ModelChanged) Type() string      { return "model.changed" }
func (LimitsChanged) Type() string     { return "limits.changed" }
func (TurnPausing) Type() string       { return "turn.pausing" }
func (TurnWarned) Type() string        { return "turn.warned" }
func (TurnChecked) Type() string       { return "turn.checked" }
func (ContextCompacting) Type() string { return "context.compacting" }
func (ContextCompacted) Type() string  { return "context.compacted" }
func (UsageSpent) Type() string        { return "usage.spent" }
func (ToolScreened) Type() string      { return "tool.screened" }
func (NotesSet) Type() string          { return "notes.set" }
func (ChildStarted) Type() string      { return "child.started" }
func (ChildAwaited) Type() string      { return "child.awaited" }
func (ChildCancelling) Type() string   { return "child.cancelling" }
func (ChildStopped) Type() string      { return "child.stopped" }
func (PromptHeld) Type() string        { return "prompt.held" }
func (MessageRecalled) Type() string   { return "message.recalled" }
func (SessionTold) Type() string       { return "session.told" }
func (TurnHurried) Type() string       { return "turn.hurried" }
func (TurnAbandoned) Type() string     { return "turn.abandoned" }
func (TurnReleased) Type() string      { return "turn.released" }
func (PromptQueued) Type() string      { return "prompt.queued" }
func (SessionConfigured) Type() string { return "session.configured" }
func (SessionMarked) Type() string     { return "session.marked" }

var decoders = map[string]func([]byte) (Data, error){
	SessionCreated{}.Type():    decode[SessionCreated],
	SessionForked{}.Type():     decode[SessionForked],
	SessionImported{}.Type():   decode[SessionImported],
	SessionRewinding{}.Type():  decode[SessionRewinding],
	SessionRewound{}.Type():    decode[SessionRewound],
	ModeChanged{}.Type():       decode[ModeChanged],
	TurnQueued{}.Type():        decode[TurnQueued],
	TurnStarted{}.Type():       decode[TurnStarted],
	TurnResumed{}.Type():       decode[TurnResumed],
	TurnSteered{}.Type():       decode[TurnSteered],
	TurnFeedback{}.Type():      decode[TurnFeedback],
	TurnCancelling{}.Type():    decode[TurnCancelling],
	TurnWaiting{}.Type():       decode[TurnWaiting],
	TurnPaused{}.Type():        decode[TurnPaused],
	TurnFinished{}.Type():      decode[TurnFinished],
	StepStarted{}.Type():       decode[StepStarted],
	StepFailed{}.Type():        decode[StepFailed],
	StepFinished{}.Type():      decode[StepFinished],
	TextDelta{}.Type():         decode[TextDelta],
	ReasoningDelta{}.Type():    decode[ReasoningDelta],
	ToolStarted{}.Type():       decode[ToolStarted],
	ToolProgress{}.Type():      decode[ToolProgress],
	ToolSaved{}.Type():         decode[ToolSaved],
	ToolFinished{}.Type():      decode[ToolFinished],
	RequestOpened{}.Type():     decode[RequestOpened],
	RequestResolved{}.Type():   decode[RequestResolved],
	PromptHeld{}.Type():        decode[PromptHeld],
	MessageRecalled{}.Type():   decode[MessageRecalled],
	SessionTold{}.Type():       decode[SessionTold],
	TurnHurried{}.Type():       decode[TurnHurried],
	TurnAbandoned{}.Type():     decode[TurnAbandoned],
	TurnReleased{}.Type():      decode[TurnReleased],
	PromptQueued{}.Type():      decode[PromptQueued],
	SessionConfigured{}.Type(): decode[SessionConfigured],
	SessionMarked{}.Type():     decode[SessionMarked],
	SessionTitled{}.Type():     decode[SessionTitled],
	ModelChanged{}.Type():      decode[ModelChanged],
	LimitsChanged{}.Type():     decode[LimitsChanged],
	TurnPausing{}.Type():       decode[TurnPausing],
	TurnWarned{}.Type():        decode[TurnWarned],
	TurnChecked{}.Type():       decode[TurnChecked],
	ContextCompacting{}.Type(): decode[ContextCompacting],
	ContextCompacted{}.Type():  decode[ContextCompacted],
	UsageSpent{}.Type():        decode[UsageSpent],
	ToolScreened{}.Type():      decode[ToolScreened],
	NotesSet{}.Type():          decode[NotesSet],
	ChildStarted{}.Type():      decode[ChildStarted],
	ChildAwaited{}.Type():      decode[ChildAwaited],
	ChildCancelling{}.Type():   decode[ChildCancelling],
	ChildStopped{}.Type():      decode[ChildStopped],
}
