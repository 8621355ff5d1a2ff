package confine

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"sync"

	"github.com/pawl-runtime/pawl/internal/confine/proxy"
	"github.com/pawl-runtime/pawl/internal/confine/seatbelt"
	"github.com/pawl-runtime/pawl/sandbox"
)

const sandboxExec = "/usr/bin/sandbox-exec"

var backends = sync.OnceValue(func() []backend {
	return []backend{{name: "seatbelt", program: sandboxExec, probe: sync.OnceValues(probeSeatbelt), start: (*Box).startSeatbelt}}
})

func probeSeatbelt() (abilities, error) {
	args := seatbelt.Profile{Policy: sandbox.Policy{Writes: sandbox.ReadOnly, Network: sandbox.NetworkLocal}}.Args()
	if out, err := exec.Command(sandboxExec, append(args, "/usr/bin/true")...).CombinedOutput(); err != nil {
		return abilities{}, fmt.Errorf("%s fails, as it does inside another sandbox: %w: %s", sandboxExec, err, bytes.TrimSpace(out))
	}
	return abilities{features: allFeatures()}, nil
}

func (b *Box) startSeatbelt(cmd *exec.Cmd) error {
	policy := b.spec.Policy
	profile := seatbelt.Profile{Policy: policy, Rules: b.layout.Rules, Pins: b.layout.Pins(), Temp: b.spec.Temp}
	if policy.Network == sandbox.NetworkHosts {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		b.proxy = proxy.Serve(listener, policy.Hosts, policy.DeniedHosts)
		b.onRelease(b.proxy.Close)
		profile.ProxyPort = listener.Addr().(*net.TCPAddr).Port
		cmd.Env = append(cmd.Env, b.proxy.Env()...)
	}
	cmd.Path, cmd.Args = sandboxExec, slices.Concat([]string{sandboxExec}, profile.Args(), []string{cmd.Path}, cmd.Args[1:])
	return cmd.Start()
}
