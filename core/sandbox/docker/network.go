package docker

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/huddle/huddle/core/sandbox"
)

const (
	hostsPath = "/etc/hosts"
	hostsName = "hosts"
	hosts     = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.0.1\t" + hostname + "\n"
)

// skipNetworking spares a container with no network the engine's setting up of
// one, which is over half of a start. It still has a network namespace of its
// own, whose loopback runc brings up; another runtime may not. The engine then
// provides no hosts file, so the sandbox's folder does.
func (d *Driver) skipNetworking(spec sandbox.Spec, config *container.Config, host *container.HostConfig) {
	if spec.Network != "" || d.settings.Runtime != "" || spec.Mounts[hostsPath] != "" {
		return
	}
	config.NetworkDisabled = true
	host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: filepath.Join(spec.Dir, hostsName), Target: hostsPath})
}

// writeHosts makes the file anew before each start, as the engine does its own.
// The last one may have been changed, or given to another owner.
func writeHosts(dir string) error {
	path := filepath.Join(dir, hostsName)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, []byte(hosts), 0o644), os.Chmod(path, 0o644))
}
