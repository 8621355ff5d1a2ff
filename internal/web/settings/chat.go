package settings

import (
	"cmp"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/pawl-runtime/pawl/internal/chat"
	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/resource"
	"github.com/pawl-runtime/pawl/internal/web/page"
	"github.com/pawl-runtime/pawl/internal/web/ui"
)

// A bot's state changes with no event in any log, so its pages look again after so many seconds.
const chatRefresh = 3

func chatBots(v *visit) page.Page {
	all := list[resource.ChatBot](v, "/v1/chat-bots")
	return body(ui.Section("Chat apps", "Each bot carries one session to the people who are paired with it.", linkButton("New bot", "/settings/new/chat"),
		items(all, "No bots yet", "Make a new bot to talk to an agent from Telegram, Slack, Feishu, Lark, QQ or WeChat.", func(b resource.ChatBot) g.Node {
			waiting := 0
			for _, s := range b.Senders {
				waiting += s.Waiting
			}
			return item(b.ID, named(b.Name, ui.Path("/settings/chat/%s", b.ID), chatState(b)), g.Group{
				dotted(ui.Line(platformOf(b).Title), g.Textf("%d paired", len(b.Senders)), g.If(waiting > 0, g.Textf("%d waiting", waiting))),
				g.If(b.State == "failing", lastChatError(b)),
			})
		}), g.If(len(all) > 0, soon(chatRefresh))))
}

func platformOf(b resource.ChatBot) connector.Platform {
	p, _ := chat.PlatformNamed(b.Platform)
	p.Title = cmp.Or(p.Title, b.Platform)
	return p
}

func chatState(b resource.ChatBot) g.Node {
	return ui.Badge(map[string]ui.Tone{"connected": ui.Good, "connecting": ui.Run, "paused": ui.Wait, "failing": ui.Bad}[b.State], b.State)
}

func lastChatError(b resource.ChatBot) g.Node {
	tone := "muted"
	if b.State == "failing" {
		tone = "bad"
	}
	return g.If(b.LastError != "", h.P(h.Class(tone), dotted(dated("Last error ", b.Failed), ui.Line(b.LastError))))
}

func newChatBot(v *visit) page.Page {
	projects := list[resource.Project](v, "/v1/projects")
	var options []ui.Option
	var cases g.Group
	for _, p := range chat.Platforms() {
		options = append(options, option(p.Name, p.Title))
		cases = append(cases, inCase("platform", p.Name, h.Input(h.Type("hidden"), h.Name("platform"), h.Value(p.Name)), botCredentials(p, "")))
	}
	return titled("New bot", ui.Section("New bot", "It acts with your rights, for the people whom you pair with it.", nil,
		ui.Form("POST /v1/chat-bots", ui.Then("/settings/chat/{id}"),
			choice("platform", "Platform", options[0].Value, options...), cases, repliesField(""),
			choice("session", "Session", "new", option("new", "A new one"), option("old", "One that exists")),
			inCase("session", "new", g.If(len(projects) > 0, projectField("Project", "None: the server's directory", projects)),
				pair(line("Agent", "", "agent", "", h.Placeholder("pawl")), modeField("Mode", "", "", "The server's")), modelField(v, "Model", "", "")),
			inCase("session", "old", line("Its name or id", "", "session", "", h.Required())),
			more("Address", line("Base URL", "Only for a proxy, or a server of your own.", "base_url", "", h.Type("url"))),
			ui.Buttons(ui.Submit("Create")))))
}

// botCredentials has only a button where a QR code signs the bot in. settings-chat.js answers it.
func botCredentials(p connector.Platform, baseURL string) g.Node {
	if p.SignIn != nil {
		return h.Div(h.Class("stack"), ui.Key("sign-in"), ui.Keep(), h.Data("sign-in", p.Name), h.Data("base-url", baseURL),
			h.Input(h.Type("hidden"), h.Name("sign_in")), ui.Buttons(ui.Button("Show a QR code")),
			h.Canvas(h.Class("qr"), h.Role("img"), h.Aria("label", "A QR code to scan with "+p.Title), g.Attr("hidden")), h.P(h.Role("status")))
	}
	hints := map[string]string{
		"telegram/token": "From @BotFather.", "slack/token": "The bot token, which starts with xoxb-.",
		"slack/app_token": "The app-level token, which starts with xapp-.",
	}
	return g.Map(p.Needs, func(name string) g.Node {
		label := strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
		if name == "app_id" {
			return line(label, "", "credentials."+name, "", h.Required(), h.AutoComplete("off"))
		}
		return secret(label, hints[p.Name+"/"+name], "credentials."+name, h.Required())
	})
}

func repliesField(current string) g.Node {
	return ui.Field("Replies", "", ui.Select("replies", current, []ui.Option{option("final", "Only the answer"), option("steps", "Also what the model says on the way")}))
}

func chatBot(v *visit) page.Page {
	path := ui.Path("/v1/chat-bots/%s", v.name())
	b := get[resource.ChatBot](v, path)
	pause := ui.Action("Pause", "PATCH "+path, ui.Body(resource.ChatBotChange{Paused: new(true)}))
	if b.State == "paused" {
		pause = ui.Action("Resume", "PATCH "+path, ui.Body(resource.ChatBotChange{Paused: new(false)}))
	}
	return titled(b.Name,
		ui.Section("Connection", "", nil, soon(chatRefresh), h.Ul(h.Class("items"), item(b.ID, named(platformOf(b).Title, "", chatState(b)),
			g.Group{dotted(link("its session", ui.Path("/s/%s", b.Session)), words("as ", b.Owner.User)), lastChatError(b)},
			ui.Action("Test credentials", "POST "+path+"/check", shows("chat")), ui.Action("Send a test", "POST "+path+"/test", shows("chat")), pause))),
		ui.Section("People", "They can prompt the session and approve its calls. Nobody else is heard.", ui.Action("Pair someone", "POST "+path+"/pairing", shows("once")),
			items(b.Senders, "Nobody is paired yet", "Pair someone to get a code, which they send to the bot.", func(s resource.ChatSender) g.Node {
				return item(s.ID, named(cmp.Or(s.Name, s.ID), "", g.If(s.Held, ui.Badge(ui.Wait, "must write first"))),
					dotted(dated("heard ", s.Heard), dated("last reply ", s.Delivered), g.If(s.Waiting > 0, g.Textf("%d waiting", s.Waiting))),
					ui.Action("Unpair", "DELETE "+path+ui.Path("/senders/%s", s.ID), ui.Confirm("Unpair them, and give up the replies that wait for them?")))
			})),
		ui.Section("Edit", "Whoever saves it becomes its owner.", ui.Button("Replace credentials", ui.Opens("credentials")),
			ui.Form("PATCH "+path, pair(repliesField(b.Replies), line("Session", "Its name or id.", "session", b.Session, h.Required())), save())),
		removal("Delete the bot", "Its session stays.", "DELETE "+path, "/settings/chat"),
		dialog("credentials", "Replace credentials", "PATCH "+path, "Replace", ui.Done("Replaced"), botCredentials(platformOf(b), b.BaseURL)),
		once("Pairing code", "It pairs whoever first sends it to the bot in a direct message, within an hour."))
}
