package real

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
)

const (
	bridge = "guests"
	// The bridge also has the address of the Service `kubernetes`, so pods need no kube-proxy.
	serviceAddress = "10.96.0.1"
	gateway        = "10.0.0.1"
)

// link is one guest's place on the network.
type link struct {
	tap, mac, address, podRange string
}

// buildNetwork makes the bridge. It refuses any network namespace but a new one, which has no route out.
func buildNetwork(t *testing.T) {
	t.Helper()
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this is not a new network namespace: run `make test-real`", each.Name)
		}
	}
	ip(t, "link set lo up",
		"link add "+bridge+" address 52:54:00:00:00:01 type bridge",
		"address add "+gateway+"/24 dev "+bridge,
		"address add "+serviceAddress+"/32 dev "+bridge,
		"link set "+bridge+" up")
}

// addLink plugs the guest with this number, from 1, into the bridge.
func addLink(t *testing.T, number int) link {
	t.Helper()
	l := link{
		tap:      fmt.Sprintf("tap%d", number),
		mac:      fmt.Sprintf("52:54:00:00:01:%02x", number),
		address:  fmt.Sprintf("10.0.0.%d", 10+number),
		podRange: fmt.Sprintf("10.244.%d.0/24", number),
	}
	ip(t, "tuntap add "+l.tap+" mode tap", "link set "+l.tap+" master "+bridge+" up", "route add "+l.podRange+" via "+l.address)
	return l
}

func ip(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		run(t, exec.Command("ip", strings.Fields(command)...))
	}
}

func run(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}
