package hostlist

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

// compare runs a command under each sandbox in turn, and reports the median of the number that it
// prints. The command measures itself, so that the time to start a sandbox is left out.
func compare(b *testing.B, unit string, scale float64, command ...string) {
	w := newWorkspace(b)
	commands := map[string][]string{"unconfined": command, "ours": w.confined(command...), "srt": w.underSrt(command...)}
	results := map[string][]float64{}
	for b.Loop() {
		for name, command := range commands {
			result, err := strconv.ParseFloat(strings.TrimSpace(w.output(command...)), 64)
			w.must(err)
			results[name] = append(results[name], result*scale)
			heard.clear()
		}
	}
	for name, all := range results {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], name+"-"+unit)
	}
}

func BenchmarkDownload(b *testing.B) {
	compare(b, "GB/s", 1e-9, "curl", "-fsS", "-o", "/dev/null", "-w", "%{speed_download}", "http://allowed.example.org/?mebibytes=256")
}

// BenchmarkConnection is a connection with one request in it. Under srt that is to its proxy.
func BenchmarkConnection(b *testing.B) {
	compare(b, "µs", 1e6, "./python", "connections.py", "allowed.example.org")
}
