//go:build linux

package guards

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// loaderSource makes mprotect with PROTECTION, and exits with its errno.
const loaderSource = `
#include <sys/mman.h>
#include <sys/syscall.h>
static inline long call(long number, long a, long b, long c) {
#ifdef __aarch64__
	register long n __asm__("x8") = number, r __asm__("x0") = a, y __asm__("x1") = b, z __asm__("x2") = c;
	__asm__ volatile("svc 0" : "+r"(r) : "r"(n), "r"(y), "r"(z) : "memory");
#else
	long r;
	__asm__ volatile("syscall" : "=a"(r) : "a"(number), "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
#endif
	return r;
}
void _start(void) { call(SYS_exit_group, -call(SYS_mprotect, 0, 0, PROTECTION), 0, 0); }
`

// On arm64 glibc's loader asks for PROT_BTI on a program's code, and carries on if
// refused. A stand-in for it makes the same call on any machine.
func TestTheLoaderIsNotKilledForAskingForBTI(t *testing.T) {
	gcc, f := testenv.Program(t, "gcc"), newFixture(t)
	check(os.WriteFile(f.path("loader.c"), []byte(loaderSource), 0o644))
	status := func(protection, program string) int {
		for _, options := range [][]string{{"-o", "loader", "-shared"}, {"-o", "program", "-pie", "-Wl,--dynamic-linker=" + f.path("loader")}} {
			common := []string{gcc, "-O1", "-fPIC", "-nostdlib", "-fno-stack-protector", "-Wl,-e,_start", "-DPROTECTION=" + protection, "loader.c"}
			if r := f.start(append(common, options...)); r.status != 0 {
				t.Fatal(r.stderr)
			}
		}
		return f.start([]string{filepath.Join(testenv.Bin(t), "sandwitness-exec"), "--promises", "stdio", f.path(program)}).status
	}
	const refused, killed = 13, -1
	for _, c := range []struct {
		protection, program string
		want                int
	}{{"PROT_EXEC|0x10", "program", refused}, {"PROT_EXEC", "program", killed}, {"PROT_EXEC|0x10", "loader", killed}} {
		if got := status(c.protection, c.program); got != c.want {
			t.Errorf("%s with %s: status %d, want %d", c.program, c.protection, got, c.want)
		}
	}
}
