package chat

import (
	"slices"

	"github.com/pawl-runtime/pawl/internal/chat/connector"
	"github.com/pawl-runtime/pawl/internal/chat/feishu"
	"github.com/pawl-runtime/pawl/internal/chat/qq"
	"github.com/pawl-runtime/pawl/internal/chat/slack"
	"github.com/pawl-runtime/pawl/internal/chat/telegram"
	"github.com/pawl-runtime/pawl/internal/chat/wechat"
)

// Platforms lists those that a bot can be on.
func Platforms() []connector.Platform {
	return []connector.Platform{telegram.Platform(), slack.Platform(), feishu.Platform(), feishu.Lark(), qq.Platform(), wechat.Platform()}
}

// platform has no Open if the record is of a later release.
func (r *record) platform() connector.Platform {
	all := Platforms()
	if i := slices.IndexFunc(all, func(p connector.Platform) bool { return p.Name == r.Platform }); i >= 0 {
		return all[i]
	}
	return connector.Platform{}
}
