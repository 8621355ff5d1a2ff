package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeadroom keeps a small server from collecting all the time.
const minHeadroom = 16 << 20

// TuneMemory lets garbage grow to a quarter of what is in use, in place of all of it, until ctx ends. With many
// streams, most memory is buffers and stacks that live as long as their turn. GOGC, if it is set, has its way.
func TuneMemory(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	used := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(used)
	debug.SetGCPercent(int(min(max(100*minHeadroom/(used[0].Value.Uint64()+used[1].Value.Uint64()+1), 25), 100)))
	// Nothing refers to this, so it brings the next call about after the next collection.
	runtime.AddCleanup(new(*byte), TuneMemory, ctx)
}
