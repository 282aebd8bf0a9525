//go:build bench

package bench_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// trivialCommand is what the peers' scripts run too.
const trivialCommand = "echo 7"

// timeExec runs the command through the Engine API, and gets its output and status.
func (g ground) timeExec(id string) time.Duration {
	began := time.Now()
	made, err := g.engine.ContainerExecCreate(g.Context(), id, container.ExecOptions{Cmd: []string{"bash", "-c", trivialCommand}, AttachStdout: true, AttachStderr: true})
	g.must(err)
	attached, err := g.engine.ContainerExecAttach(g.Context(), made.ID, container.ExecAttachOptions{})
	g.must(err)
	defer attached.Close()
	var output bytes.Buffer
	_, err = stdcopy.StdCopy(&output, &output, attached.Reader)
	g.must(err)
	ended, err := g.engine.ContainerExecInspect(g.Context(), made.ID)
	if err != nil || ended.ExitCode != 0 || output.String() != "7\n" {
		g.Fatalf("the exec gave %q and status %d (%v)", &output, ended.ExitCode, err)
	}
	return time.Since(began)
}

func TestShellCommand(t *testing.T) {
	const work = "A shell command, recorded durably"
	var ours, execs []time.Duration
	g := newGround(t)
	if !t.Run("huddle", func(t *testing.T) {
		g := g
		g.T = t
		p := startPuppets(g, 1, 1)
		bare, err := g.startBare("sleep 3600", false)
		g.must(err)
		for range sized(10, 2) {
			for range 10 {
				ours = append(ours, p.do(trivialCommand))
			}
			for range 10 {
				execs = append(execs, g.timeExec(bare))
			}
		}
		p.wantOutputs(len(ours), "\n7\n")
	}) {
		return
	}
	faster(t, work, duration(median(ours)), "Engine API exec", duration(median(execs)), 15)
	for _, p := range peers {
		if theirs, err := p.medianOf(g, "exec", sized(50, 3)); err != nil {
			notRun(t, work, p.name, err)
		} else {
			faster(t, work, duration(median(ours)), p.name, duration(theirs), 15)
		}
	}
}

var privatePages = regexp.MustCompile(`(?m)^Private_(?:Clean|Dirty): +(\d+) kB`)

// The guests of a host share their program's pages, so there are two, as few as any comparison has.
func TestFootprintOfTheGuest(t *testing.T) {
	const work = "The guest's private memory, after work"
	g := newGround(t)
	p := startPuppets(g, 2, 1)
	p.do("echo 7 >answer; head -c 20000000 /dev/urandom >data; for i in $(seq 1000); do echo $i >file-$i; done")
	rounds := sized(10, 1)
	var most int64
	for range rounds {
		p.do("seq 300000")
		p.do("submit")
		for range 30 {
			p.do("seq 1000")
		}
		for _, found := range g.containers(false) {
			if !regexp.MustCompile(`-a\d+$`).MatchString(found.Names[0]) {
				continue
			}
			inspected, err := g.engine.ContainerInspect(t.Context(), found.ID)
			g.must(err)
			pages, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", inspected.State.Pid))
			if err != nil {
				notRun(t, work, "reading its memory, which takes root", err)
				return
			}
			var private int64
			for _, match := range privatePages.FindAllSubmatch(pages, -1) {
				kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64) // It is all digits.
				private += kilobytes << 10
			}
			most = max(most, private)
		}
	}
	p.wantOutputs(2*rounds, "valid, score 7")
	if most == 0 {
		t.Fatal("no guest was found")
	}
	atMost(t, work, megabytes(most), megabytes(6e6))
}
