package resource

import (
	"time"

	"github.com/pawl-runtime/pawl/event"
)

// ChatCredentials are a bot account's. They are stored sealed, and no answer has them.
type ChatCredentials struct {
	Token     string `json:"token,omitempty" maxLength:"1024" doc:"Telegram's, or Slack's bot token."`
	AppToken  string `json:"app_token,omitempty" maxLength:"1024" doc:"Slack's app-level token."`
	AppID     string `json:"app_id,omitempty" maxLength:"1024" doc:"For Feishu, Lark and QQ."`
	AppSecret string `json:"app_secret,omitempty" maxLength:"1024" doc:"For Feishu, Lark and QQ."`
}

// NewChatBot asks for a bot account to be bound to a session.
type NewChatBot struct {
	Platform    string          `json:"platform" maxLength:"16" doc:"telegram, slack, feishu, lark, qq or wechat."`
	Credentials ChatCredentials `json:"credentials,omitzero"`
	SignIn      string          `json:"sign_in,omitempty" maxLength:"16384" doc:"For WeChat, in place of credentials: the ticket of a confirmed sign-in."`
	BaseURL     string          `json:"base_url,omitempty" maxLength:"2048" doc:"In place of the platform's own address."`
	Replies     string          `json:"replies,omitempty" enum:"final,steps" doc:"Send only a turn's answer, which is the default, or also what the model says on the way."`
	Session     string          `json:"session,omitempty" maxLength:"128" doc:"The id or name of a session that exists. Without it one is made, from the project and the other choices."`
	Project     string          `json:"project,omitempty" maxLength:"128"`
	Choices
}

// A ChatBotChange alters what it names.
type ChatBotChange struct {
	Credentials ChatCredentials `json:"credentials,omitzero" doc:"New ones, for the same account."`
	SignIn      string          `json:"sign_in,omitempty" maxLength:"16384" doc:"As for a new bot."`
	Replies     string          `json:"replies,omitempty" enum:"final,steps"`
	Session     string          `json:"session,omitempty" maxLength:"128" doc:"Replies that wait in the session before are given up."`
	Paused      *bool           `json:"paused,omitempty"`
}

// A ChatBot is a bot account that is bound to a session.
type ChatBot struct {
	ID       string      `json:"id"`
	Platform string      `json:"platform"`
	Account  string      `json:"account" doc:"Its id on the platform."`
	Name     string      `json:"name" doc:"Its name on the platform."`
	BaseURL  string      `json:"base_url,omitempty"`
	Replies  string      `json:"replies" enum:"final,steps"`
	Session  string      `json:"session"`
	Owner    event.Owner `json:"owner" doc:"Whose rights it acts with: those of whoever made or changed it last."`
	Created  time.Time   `json:"created"`

	State     string       `json:"state" enum:"connecting,connected,failing,paused,unserved" doc:"It is unserved while no server runs."`
	LastError string       `json:"last_error,omitempty"`
	Failed    time.Time    `json:"failed,omitzero" doc:"The time of the last error."`
	Senders   []ChatSender `json:"senders" nullable:"false" doc:"Those who are paired."`
}

// A ChatSender is a person whom a bot hears.
type ChatSender struct {
	ID        string    `json:"id" doc:"On the platform."`
	Name      string    `json:"name,omitempty"`
	Paired    time.Time `json:"paired"`
	Heard     time.Time `json:"heard" doc:"When they last wrote."`
	Delivered time.Time `json:"delivered,omitzero" doc:"When the platform last took a message for them."`
	Waiting   int       `json:"waiting" doc:"How many replies they have yet to get, of the session's next 1,000 events."`
	Held      bool      `json:"held,omitempty" doc:"Nothing can be sent to them until they write again."`
}

// A ChatPairing pairs whoever sends its code to the bot first.
type ChatPairing struct {
	Code    string    `json:"code" doc:"Shown only here."`
	Expires time.Time `json:"expires"`
}

// A ChatTrial is what came of a test.
type ChatTrial struct {
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// A ChatSignInStep begins a sign-in by QR code, or goes on with one.
type ChatSignInStep struct {
	Platform string `json:"platform" maxLength:"16"`
	BaseURL  string `json:"base_url,omitempty" maxLength:"2048" doc:"For the first step."`
	Ticket   string `json:"ticket,omitempty" maxLength:"16384" doc:"That of the step before."`
	Digits   string `json:"digits,omitempty" maxLength:"32" doc:"What the phone shows, if the state was needs_digits."`
}

// A ChatSignIn is how far one has got.
type ChatSignIn struct {
	State  string   `json:"state" enum:"waiting,scanned,needs_digits,confirmed"`
	Ticket string   `json:"ticket" doc:"For the next step, or once it is confirmed for the bot. It lasts ten minutes."`
	QR     []string `json:"qr" doc:"The code's rows, with their margin. A 1 is dark."`
}
