package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
)

// sample is one run of a process.
type sample struct {
	// seconds have passed, and processor is those of user and system time.
	seconds, processor float64
	// megabytes is the peak resident memory.
	megabytes float64
	requests  int
}

var requestLine = regexp.MustCompile(`(?m)^(GET|POST|PATCH|DELETE) /`)

// measure runs a command to its end.
func (b *bench) measure(kubeconfig string, args ...string) (sample, error) {
	cmd := exec.Command(args[0], args[1:]...)
	// The tools keep their caches from one run to the next, as they would for a user.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+b.dir)
	var out bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, &out, &out
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	ctx, stop := context.WithCancel(context.Background())
	peak := make(chan float64)
	go func() { peak <- watchMemory(ctx, cmd.Process.Pid) }()
	err := cmd.Wait()
	s := sample{seconds: time.Since(started).Seconds(), requests: len(requestLine.FindAllIndex(out.Bytes(), -1))}
	s.processor = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	stop()
	s.megabytes = <-peak
	if err != nil {
		return s, fmt.Errorf("%s: %w\n%s", cmd, err, out.Bytes()[max(0, out.Len()-2000):])
	}
	return s, nil
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// watchMemory follows the kernel's high-water mark, on Linux. The one that comes with a process's
// exit status would count this program's own memory at the fork.
func watchMemory(ctx context.Context, pid int) (megabytes float64) {
	for kube.Sleep(ctx, 5*time.Millisecond) == nil {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if m := highWater.FindSubmatch(status); m != nil {
			kibibytes, _ := strconv.ParseFloat(string(m[1]), 64)
			megabytes = kibibytes * 1024 / 1e6
		}
	}
	return megabytes
}

// samples are the rounds of one measurement.
type samples []sample

// summary is the median round's time and requests, with the highest peak of all.
func (all samples) summary() sample {
	if len(all) == 0 {
		return sample{}
	}
	sorted := slices.SortedFunc(slices.Values(all), func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	median := sorted[len(sorted)/2]
	for _, s := range all {
		median.megabytes = max(median.megabytes, s.megabytes)
	}
	return median
}

func (s sample) String() string {
	if s.seconds == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f s, %.0f MB", s.seconds, s.megabytes)
}

// heading starts a Markdown table.
func heading(title string, columns ...string) {
	fmt.Printf("\n%s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
}

func ratio(a, b sample) string {
	if a.seconds == 0 || b.seconds == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f", a.seconds/b.seconds)
}
