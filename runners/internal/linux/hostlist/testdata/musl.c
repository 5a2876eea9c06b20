// Asks the host in the first argument for the path in the second.
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv) {
	struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
	if (argc != 3 || getaddrinfo(argv[1], "80", &hints, &found) != 0)
		return 1;
	int s = socket(found->ai_family, SOCK_STREAM, 0);
	if (connect(s, found->ai_addr, found->ai_addrlen) != 0)
		return 2;
	dprintf(s, "GET /%s HTTP/1.0\r\nHost: %s\r\n\r\n", argv[2], argv[1]);
	char reply;
	return read(s, &reply, 1) != 1;
}
