#include "textflag.h"

#define SYS_close 57
#define SYS_socketpair 199
#define SYS_clone 220
#define AF_UNIX 1
#define SOCK_STREAM_CLOEXEC 0x80001
#define SIGCHLD 17

// "--enforc", as one word
#define ENFORCE_FLAG 0x63726f666e652d2d

// The kernel starts the process here, with argc and then argv on the stack. This forks
// a Twin if one is likely to be wanted, and both processes go on to the usual entry point.
TEXT sandwitness_twin_entry(SB), NOSPLIT|NOFRAME, $0
	MOVD  RSP, R9
	MOVD  (R9), R10
	CMP   $3, R10
	BLT   done
	MOVD  16(R9), R0
	MOVBU (R0), R0
	CMP   $'-', R0
	BNE   done

	// A word can be read at even the shortest argument, as the kernel puts more above them.
	MOVD $ENFORCE_FLAG, R11

argument:
	MOVD (R9)(R10<<3), R0
	MOVD (R0), R0
	CMP  R11, R0
	BEQ  done
	SUBS $1, R10
	BNE  argument

	// socketpair(AF_UNIX, SOCK_STREAM|SOCK_CLOEXEC, 0, &twinSockets)
	MOVD $·twinSockets(SB), R9
	MOVD $AF_UNIX, R0
	MOVD $SOCK_STREAM_CLOEXEC, R1
	MOVD ZR, R2
	MOVD R9, R3
	MOVD $SYS_socketpair, R8
	SVC
	CBNZ R0, done

	// It must not take the number of a closed standard stream.
	MOVW (R9), R0
	CMP  $2, R0
	BLE  undo

	// clone(SIGCHLD, NULL)
	MOVD $SIGCHLD, R0
	MOVD ZR, R1
	MOVD $SYS_clone, R8
	SVC
	CMP  $0, R0
	BLT  undo
	MOVD R0, ·twinPID(SB)
	MOVD $1, R0
	MOVB R0, ·hasTwin(SB)
	JMP  done

undo:
	MOVD $SYS_close, R8
	MOVW (R9), R0
	SVC
	MOVW 4(R9), R0
	SVC

done:
	JMP sandwitness_entry(SB)
