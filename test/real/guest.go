package real

import (
	"archive/tar"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/test/cluster"
)

// guest is a virtual machine that runs test/real/guest/init. All that the test learns from inside
// it comes from its console.
type guest struct {
	*cluster.Process
	name string
}

// kernelFlags turn off what is slow under emulation. At this log level the console shows OOM kills.
const kernelFlags = "console=ttyS0 loglevel=4 panic=-1 root=/dev/nvme0n1 rootwait rw init=/init " +
	"mitigations=off tsc=reliable nowatchdog init_on_alloc=0 norandmaps highres=off transparent_hugepage=madvise"

// boot starts a guest, which is killed when the test ends. Files maps a path in it to a file here.
func boot(t *testing.T, c *cluster.Cluster, name string, l link, files map[string]string) *guest {
	t.Helper()
	filesDisk := filepath.Join(c.Dir, name+".tar")
	c.Must(writeTar(filesDisk, files))
	qemu, err := cluster.StartProcess(c.Dir, "qemu-system-x86_64",
		// Not KVM: inside a virtual machine it can open and then hang.
		"-accel", "tcg,tb-size=512", "-cpu", "qemu64", "-smp", "1", "-m", "2048",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-kernel", built("root/boot/vmlinuz"),
		"-append", fmt.Sprintf("%s node=%s address=%s gateway=%s pods=%s", kernelFlags, name, l.address, gateway, l.podRange),
		// The kernel has NVMe built in, so it needs no initramfs.
		"-drive", "if=none,id=root,format=raw,snapshot=on,file="+built("root.img"), "-device", "nvme,drive=root,serial=root",
		"-drive", "if=virtio,format=raw,readonly=on,file="+filesDisk,
		"-netdev", "tap,id=net,script=no,downscript=no,ifname="+l.tap, "-device", "virtio-net-pci,netdev=net,romfile=,mac="+l.mac,
	)
	c.Must(err)
	t.Cleanup(func() {
		qemu.Kill()
		console := built(name + ".log")
		c.Must(os.WriteFile(console, []byte(qemu.Log()), 0o600))
		t.Logf("the console of %s is in %s", name, console)
	})
	return &guest{Process: qemu, name: name}
}

// built is the path of something that test/real.mk makes.
func built(name string) string { return cluster.RepoPath(filepath.Join("build/real", name)) }

func writeTar(path string, files map[string]string) error {
	tree := fstest.MapFS{}
	for name, source := range files {
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		tree[name] = &fstest.MapFile{Data: data, Mode: 0o600}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(tree), archive.Close(), file.Close())
}

var (
	podsUseLine = regexp.MustCompile(`pods use (\d+) bytes`)
	oomKillLine = regexp.MustCompile(`Killed process (\d+)`)
)

// podsUse lists the working set of all the node's pods together, in bytes, every two seconds since boot.
func (g *guest) podsUse() (readings []int64) {
	for _, match := range podsUseLine.FindAllStringSubmatch(g.Log(), -1) {
		if bytes, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			readings = append(readings, bytes)
		}
	}
	return readings
}

func (g *guest) podsUseNow() int64 {
	readings := g.podsUse()
	if len(readings) == 0 {
		return 0
	}
	return readings[len(readings)-1]
}

// cpuWeight is the latest cpu.weight of a Burstable pod's cgroup, or 0 if the pod never ran here.
func (g *guest) cpuWeight(pod types.UID) (weight int64) {
	for _, match := range regexp.MustCompile(`pod`+string(pod)+` weighs (\d+)\.`).FindAllStringSubmatch(g.Log(), -1) {
		weight, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return weight
}

// oomKills counts processes. The kernel logs each twice: as the victim, then as one of its container.
func (g *guest) oomKills() int {
	killed := map[string]bool{}
	for _, match := range oomKillLine.FindAllStringSubmatch(g.Log(), -1) {
		killed[match[1]] = true
	}
	return len(killed)
}
