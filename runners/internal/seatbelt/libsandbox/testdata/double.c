// A double of libsandbox, with its signatures. It confines nothing.
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const int SANDBOX_CHECK_NO_REPORT = 0x20000000; // not the usual value: it must be read
uint32_t bootstrap_port = 77;
static int applied;

int *__error(void) { return &errno; }
void *sandbox_create_params(void) { return calloc(1, 256); }
void sandbox_free_params(void *params) { free(params); }
void sandbox_free_error(char *error) { free(error); }
void sandbox_free_profile(void *profile) { free(profile); }

int sandbox_set_param(void *params, const char *key, const char *value) {
	snprintf(params, 256, "%s=%s", key, value);
	return 0;
}

void *sandbox_compile_string(const char *source, void *params, char **error) {
	if (!strcmp(source, "good")) return strdup(source);
	if (strcmp(source, "silent")) snprintf(*error = malloc(512), 512, "%s with %s\n", source, (char *)params);
	return NULL;
}

int sandbox_apply(void *profile) {
	if (!strcmp(profile, "good") && !applied++) return 0;
	errno = EPERM;
	return -1;
}

#ifdef STACKED
// Where Apple's arm64 has the first variadic argument, any other has the ninth.
int sandbox_check(int pid, const char *operation, int type, long x3, long x4, long x5, long x6, long x7, const char *value) {
#else
int sandbox_check(int pid, const char *operation, int type, ...) {
	va_list rest;
	va_start(rest, type);
	const char *value = va_arg(rest, const char *);
	va_end(rest);
#endif
	if (!operation) return applied > 0;
	if (pid != 42 || strcmp(operation, "mach-lookup") || type != (2 | SANDBOX_CHECK_NO_REPORT) || !value) {
		errno = EDOM;
		return -1;
	}
	return strcmp(value, "open") != 0;
}

int bootstrap_look_up(uint32_t port, const char *name, uint32_t *service) {
	*service = 5;
	return port != bootstrap_port ? -1 : strcmp(name, "open") ? 1100 : 0;
}

static int64_t held;

char *sandbox_extension_issue_file(const char *class, const char *path, uint32_t flags) {
	if (flags || !strcmp(path, "/closed")) {
		errno = flags ? EDOM : EPERM;
		return NULL;
	}
	char *token = malloc(512);
	snprintf(token, 512, "signed;%s;%s", class, path);
	return token;
}

int64_t sandbox_extension_consume(const char *token) {
	if (!strncmp(token, "signed;", 7)) return held = 0x1ffffffff;
	errno = EINVAL;
	return -1;
}

int sandbox_extension_release(int64_t handle) {
	if (held && handle == held) return held = 0;
	errno = EINVAL;
	return -1;
}
