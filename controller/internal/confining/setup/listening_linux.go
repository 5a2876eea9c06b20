package setup

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

// isListening reports whether a TCP server has the port, without disturbing it.
func isListening(port uint16) bool {
	return listensIn("/proc/net/tcp", port) || listensIn("/proc/net/tcp6", port)
}

func listensIn(table string, port uint16) bool {
	file, err := os.Open(table)
	if err != nil {
		return false
	}
	defer file.Close()
	const localAddress, state, listening = 1, 3, "0A"
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); { // the first line has headings, and listeners come next
		fields := strings.Fields(lines.Text())
		if len(fields) <= state || fields[state] != listening {
			break
		}
		if strings.HasSuffix(fields[localAddress], fmt.Sprintf(":%04X", port)) {
			return true
		}
	}
	return false
}
