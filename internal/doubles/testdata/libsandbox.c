// The binding's double of libsandbox, made to serve whole programs. It takes any profile and confines nothing.
#define _GNU_SOURCE
#define sandbox_compile_string replaced_compile
#define sandbox_apply replaced_apply
#define sandbox_check replaced_check
#include "../../../runners/internal/seatbelt/libsandbox/testdata/double.c"
#undef sandbox_compile_string
#undef sandbox_apply
#undef sandbox_check

#include <sys/resource.h>
#include <unistd.h>

// A limit that Linux ignores marks a process. Like a sandbox it is inherited, and others can see it.
static const struct rlimit mark = {4242, 4242};

static int is_marked(int pid) {
	struct rlimit limit;
	return !prlimit(pid, RLIMIT_LOCKS, NULL, &limit) && limit.rlim_max == mark.rlim_max;
}

void *sandbox_compile_string(const char *source, void *params, char **error) { return strdup(source); }

// It keeps the profile in a file named by the pid, for tests to read.
int sandbox_apply(void *profile) {
	if (is_marked(0)) {
		errno = EPERM;
		return -1;
	}
	char path[4096];
	snprintf(path, sizeof path, "%s/calls/%d", DOUBLES, getpid());
	FILE *calls = fopen(path, "w");
	if (!calls) return -1;
	fprintf(calls, "sandbox_apply %s\n", (char *)profile);
	return fclose(calls) ? -1 : setrlimit(RLIMIT_LOCKS, &mark);
}

int sandbox_check(int pid, const char *operation, int type, ...) { return operation ? 0 : is_marked(pid); }
