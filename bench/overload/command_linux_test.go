package overload

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// usage is what one run of the command took.
type usage struct {
	peakMB, writtenMB, cpuSeconds float64
	rows                          lineCounter
}

type lineCounter int64

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

// command builds the command, and returns a function that runs it on a file in which each key has a row a second.
func command(b *testing.B) func(b *testing.B, rows, keys int, flags string) usage {
	program := filepath.Join(b.TempDir(), "oriel")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../../cmd/oriel").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return func(b *testing.B, rows, keys int, flags string) (u usage) {
		path := filepath.Join(b.TempDir(), "readings.csv")
		file, err := os.Create(path)
		check(b, err)
		text := bufio.NewWriter(file)
		fmt.Fprintln(text, "key,time")
		for i := range rows {
			fmt.Fprintf(text, "k%d,%d\n", i%keys, 1_700_000_040+i/keys)
		}
		check(b, text.Flush())
		check(b, file.Close())

		var complaints strings.Builder
		cmd := exec.CommandContext(b.Context(), program, append([]string{"run", path}, strings.Fields("--key key --time time --agg count "+flags)...)...)
		cmd.Stdout, cmd.Stderr = &u.rows, &complaints
		if err := cmd.Run(); err != nil {
			b.Fatalf("%v: %s", err, &complaints)
		}
		used := cmd.ProcessState.SysUsage().(*syscall.Rusage)
		u.peakMB, u.writtenMB = float64(used.Maxrss)*1024/megabyte, float64(used.Oublock)*512/megabyte
		u.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		return u
	}
}

func BenchmarkCommand(b *testing.B) {
	run := command(b)
	b.Run("a day by the minute at the end of input", func(b *testing.B) {
		atBothSizes(b, func(b *testing.B, times int) {
			u := run(b, 10_000*times, 1000*times, "--length 24h --slide 1m --max-lag 1s")
			equal(b, "rows", int64(u.rows), int64(1000*times*24*60))
			report(b, u.peakMB, 150, "peak-MB")
		})
	})
	b.Run("the same on 16 shards", func(b *testing.B) {
		report(b, run(b, 10_000, 1000, "--length 24h --slide 1m --max-lag 1s --shards 16").peakMB, 150, "peak-MB")
	})
	b.Run("a million open windows", func(b *testing.B) {
		atBothSizes(b, func(b *testing.B, times int) {
			u := run(b, 1_000_000*times, 1000, "--length 1s")
			equal(b, "rows", int64(u.rows), int64(1_000_000*times))
			report(b, u.peakMB, float64(300*times), "peak-MB")
		})
	})
	b.Run("a million open windows under a budget", func(b *testing.B) {
		atBothSizes(b, func(b *testing.B, times int) {
			u := run(b, 1_000_000*times, 1000, "--length 1s --memory-budget 128 --state "+b.TempDir()+" --output "+filepath.Join(b.TempDir(), "out.jsonl"))
			report(b, u.peakMB, 128<<20/megabyte, "peak-MB")
		})
	})
	b.Run("one key under a small budget", func(b *testing.B) {
		atBothSizes(b, func(b *testing.B, times int) {
			state := b.TempDir()
			u := run(b, 200_000*times, 1, "--length 1s --memory-budget 16 --state "+state+" --output "+filepath.Join(b.TempDir(), "out.jsonl"))
			report(b, u.cpuSeconds/run(b, 200_000*times, 1, "--length 1s").cpuSeconds, 3, "x-cpu-in-memory")
			report(b, u.writtenMB, float64(60*times), "written-MB")
			report(b, megabytesIn(b, state), 2, "left-MB")
		})
	})
}

func megabytesIn(b *testing.B, dir string) (size float64) {
	check(b, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += float64(info.Size()) / megabyte
		}
		return err
	}))
	return size
}
